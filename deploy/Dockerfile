# From the repository's root: docker build -f deploy/Dockerfile -t IMAGE .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package kubefan

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/kubefan /usr/local/bin/kubefan
# A number, because the kubelet cannot check `runAsNonRoot` against a name.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/usr/local/bin/kubefan"]
CMD ["serve"]
