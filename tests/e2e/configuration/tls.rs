//! kubefan accepts the certificates, bundles and keys that kubectl accepts, and says why it refuses the others.

use serde_json::json;
use xtask::{Client, ClusterConfig, Command, Identity, kubefan, scratch_file};

use super::openssl::{self, CA, Certificate, INTERMEDIATE, LEAF, Plan};
use super::setup::{kubectl, local_kubectl};

use self::Outcome::{BothAccept, BothRefuse, OnlyKubectlAccepts};

/// OpenSSL's server answers only GETs, and this command needs no more.
const COMMAND: &str = "unjoin reached";
/// What kubectl and that command ask for.
const LISTS: [(&str, &str); 2] = [
    ("api/v1/nodes", r#"{"items": [{"metadata": {"name": "reached"}}]}"#),
    ("api/v1/namespaces/kubefan-system/secrets?&labelSelector=kubefan.io%2Fmember", r#"{"items": []}"#),
];

/// A refusal holds the cause that kubefan must give.
#[derive(Clone, Copy)]
enum Outcome {
    BothAccept,
    BothRefuse(&'static str),
    OnlyKubectlAccepts(&'static str),
}

/// Collects every difference, so that one run shows them all.
#[derive(Default)]
struct Comparison(Vec<String>);

impl Comparison {
    /// `configure` turns a client that trusts nothing into a kubeconfig's text.
    fn run(
        &mut self,
        case: &str,
        chain: &[&Certificate],
        flags: &str,
        configure: &dyn Fn(Client) -> String,
        wanted: Outcome,
    ) {
        let (_server, port) = openssl::serve(chain, flags, &LISTS);
        let config = scratch_file("config", configure(Client::new(port, "").with_token("any")));
        let direct = Command::new(kubectl()).words("get --raw").arg(format!("/{}", LISTS[0].0));
        let [direct, ours] = [direct, kubefan(COMMAND)].map(|command| command.env("KUBECONFIG", &config).run());
        let gives = |cause| !ours.status.success() && ours.stderr.contains(cause);
        let is_as_wanted = match wanted {
            BothAccept => direct.stdout.contains("reached") && ours.stdout.contains("no record of reached"),
            BothRefuse(cause) => !direct.status.success() && gives(cause),
            OnlyKubectlAccepts(cause) => direct.stdout.contains("reached") && gives(cause),
        };
        if !is_as_wanted {
            self.0.push(format!(
                "{case} {flags}\n  kubectl: {}\n  kubefan: {}",
                direct.stderr.trim(),
                ours.stderr.trim()
            ));
        }
    }

    /// The plans run from the root, which alone is trusted, to the server's certificate.
    fn chain(&mut self, case: &str, plans: &[Plan], wanted: Outcome) {
        let issued = issue(plans);
        let sent: Vec<_> = issued.iter().rev().take(1.max(plans.len() - 1)).collect();
        self.run(case, &sent, "", &trusting(&issued[0].pem), wanted);
    }

    #[track_caller]
    fn finish(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}

fn issue(plans: &[Plan]) -> Vec<Certificate> {
    plans.iter().fold(Vec::new(), |mut issued, plan| {
        issued.push(plan.issue(issued.last()));
        issued
    })
}

fn trusting(bundle: &str) -> impl Fn(Client) -> String {
    move |client| client.with_authority(bundle).kubeconfig_json("lab").to_string()
}

fn insecure(client: Client) -> String {
    let mut config = client.with_authority("").kubeconfig_json("lab");
    config["clusters"][0]["cluster"]["insecure-skip-tls-verify"] = json!(true);
    config.to_string()
}

fn with(plan: Plan, extensions: &str) -> Plan {
    Plan { extensions: format!("{}\n{extensions}", plan.extensions).leak(), ..plan }
}

#[test]
fn a_real_member_is_read_with_a_version_1_certificate_or_a_1024_bit_ca() {
    let small =
        issue(&[Plan { key: "rsa:1024", ..CA }, with(Plan { extensions: "", ..LEAF }, "subjectAltName=DNS:small")]);
    let old = Plan { extensions: "", ..LEAF }.issue(None);
    let flags = [(&small[1], "small"), (&old, "old")].map(|(served, name)| {
        let (certificate, key) = Identity { certificate: served.pem.clone(), key: served.key.clone() }.files();
        format!("--tls-sni-cert-key '{},{}:{name}'", certificate.display(), key.display())
    });
    let member = ClusterConfig::new("unusual").flags(&flags.join(" ")).start();
    for (config, name) in [(insecure(member.clone()), "old"), (trusting(&small[0].pem)(member.clone()), "small")] {
        let config = config.replace("\"server\":", &format!("\"tls-server-name\":\"{name}\",\"server\":"));
        let config = scratch_file("config", config);
        let words = "get namespace default -o name";
        for command in [Command::new(kubectl()).words(words), local_kubectl("", words)] {
            assert_eq!(command.env("KUBECONFIG", &config).run().clean(), "namespace/default\n", "{name}");
        }
    }
}

#[test]
fn each_type_of_server_key_works_over_tls_1_2_and_1_3() {
    let mut comparison = Comparison::default();
    let root = CA.issue(None);
    for (key, wanted) in [
        ("P-256", BothAccept),
        ("P-384", BothAccept),
        ("P-521", BothAccept),
        ("ed25519", BothAccept),
        ("rsa:2048", BothAccept),
        ("rsa:1024", OnlyKubectlAccepts("it has an RSA key of 1024 bits; kubefan needs 2048 to 8192")),
    ] {
        let [verified, old] =
            [LEAF.extensions, ""].map(|extensions| Plan { key, extensions, ..LEAF }.issue(Some(&root)));
        for version in ["-tls1_2", "-tls1_3"] {
            comparison.run(key, &[&verified], version, &trusting(&root.pem), wanted);
            comparison.run(&format!("{key}, version 1, not verified"), &[&old], version, &insecure, wanted);
        }
    }
    let strange = Plan { years: (2001, 2002), digest: "sha1", ..with(LEAF, "1.2.3.4=critical,ASN1:NULL") }.issue(None);
    comparison.run("wrong in every way, not verified", &[&strange], "", &insecure, BothAccept);
    let leaf = LEAF.issue(Some(&root));
    comparison.run("an old protocol", &[&leaf], "-tls1_1", &insecure, BothRefuse("needs TLS 1.2 or 1.3"));
    for flags in ["-tls1_2 -groups P-521:P-256 -serverpref", "-tls1_3 -groups P-521"] {
        comparison.run("key exchange on P-521", &[&leaf], flags, &insecure, BothAccept);
    }
    let cbc = "-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA";
    comparison.run("only CBC", &[&leaf], cbc, &insecure, OnlyKubectlAccepts("AES-GCM or ChaCha20"));
    comparison.finish();
}

#[test]
fn a_cas_key_and_signature_are_judged_as_by_kubectl() {
    let mut comparison = Comparison::default();
    let pss = "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest";
    for (key, digest, flags, wanted) in [
        ("rsa:1024", "sha256", "", BothAccept),
        ("rsa:1024", "sha512", "", BothAccept),
        ("rsa:1536", "sha256", "", BothAccept),
        ("rsa:2048", "sha384", "", BothAccept),
        ("rsa:2048", "sha256", pss, BothAccept),
        ("P-384", "sha256", "", BothAccept),
        ("P-521", "sha512", "", BothAccept),
        ("ed25519", "default", "", BothAccept),
        ("rsa:512", "sha256", "", BothRefuse("its CA \"CN=root\" has an RSA key of 512 bits")),
        ("rsa:1024", "sha1", "", BothRefuse("it is signed with SHA-1")),
        ("P-256", "sha1", "", BothRefuse("it is signed with SHA-1")),
        ("rsa:1024", "md5", "", BothRefuse("it is signed with MD5")),
        ("P-256", "sha224", "", BothRefuse("a signature algorithm that kubefan does not support")),
        ("rsa:1024", "sha384", "", OnlyKubectlAccepts("1024 bits, and kubefan needs 2048 or more for sha384")),
        ("rsa:1024", "sha256", pss, OnlyKubectlAccepts("1024 bits, and kubefan needs 2048 or more")),
        ("P-224", "sha256", "", OnlyKubectlAccepts("its CA has a type of key that kubefan does not support")),
    ] {
        let plans = [Plan { key, digest, ..CA }, Plan { digest, flags, ..LEAF }];
        comparison.chain(&format!("{key} {digest} {flags}"), &plans, wanted);
    }
    comparison.chain("a root that signs itself with SHA-1", &[Plan { digest: "sha1", ..CA }, LEAF], BothAccept);
    comparison.chain("a small intermediate", &[CA, Plan { key: "rsa:1024", ..INTERMEDIATE }, LEAF], BothAccept);
    let plans = [CA, Plan { digest: "sha1", ..INTERMEDIATE }, LEAF];
    comparison.chain("SHA-1 above", &plans, BothRefuse("its CA \"CN=intermediate\" is signed with SHA-1"));
    comparison.finish();
}

#[test]
fn a_servers_certificate_is_judged_as_by_kubectl() {
    let mut comparison = Comparison::default();
    let marked_as_ca = with(LEAF, CA.extensions);
    for (case, leaf, wanted) in [
        ("plain", LEAF, BothAccept),
        ("marked as a CA", marked_as_ca, BothAccept),
        ("any usage", with(LEAF, "extendedKeyUsage=anyExtendedKeyUsage"), BothAccept),
        ("an unknown extension", with(LEAF, "1.2.3.4=ASN1:NULL"), BothAccept),
        (
            "odd names too",
            Plan { extensions: "subjectAltName=DNS:a b,DNS:*,DNS:localhost,IP:127.0.0.1", ..LEAF },
            BothAccept,
        ),
        ("version 1", Plan { extensions: "", ..LEAF }, BothRefuse("it has no subject alternative name")),
        (
            "only a common name",
            Plan { extensions: "basicConstraints=CA:FALSE", ..LEAF },
            BothRefuse("no subject alternative"),
        ),
        (
            "other names",
            Plan { extensions: "subjectAltName=DNS:a,IP:::1", ..LEAF },
            BothRefuse("it is for a, ::1, not for"),
        ),
        ("expired", Plan { years: (2020, 2021), ..LEAF }, BothRefuse("it expired at 2021-12-31T00:00:00Z")),
        ("early", Plan { years: (2098, 2099), ..LEAF }, BothRefuse("it is not valid until 2098-01-01T00:00:00Z")),
        ("for clients", with(LEAF, "extendedKeyUsage=clientAuth"), BothRefuse("without serverAuth")),
        ("critical", with(LEAF, "1.2.3.4=critical,ASN1:NULL"), BothRefuse("the unknown critical extension 1.2.3.4")),
        ("a critical policy", with(LEAF, "certificatePolicies=critical,1.2.3"), OnlyKubectlAccepts("such as a policy")),
    ] {
        comparison.chain(case, &[CA, leaf], wanted);
        comparison.chain(&format!("{case}, itself trusted"), &[leaf], wanted);
    }
    for leaf in [LEAF, marked_as_ca] {
        let forged = issue(&[CA, leaf]);
        let namesake = CA.issue(None);
        let cause = if leaf.extensions == LEAF.extensions { "unknown authority" } else { "it is marked as a CA" };
        comparison.run("another CA of that name", &[&forged[1]], "", &trusting(&namesake.pem), BothRefuse(cause));
    }
    let plans = [CA, INTERMEDIATE, marked_as_ca];
    comparison.chain("marked as a CA, below an intermediate", &plans, OnlyKubectlAccepts("it is marked as a CA"));
    let wild = issue(&[CA, Plan { extensions: "subjectAltName=DNS:*.lab,DNS:*.east.test", ..LEAF }]);
    for (name, wanted) in [("api.east.test", BothAccept), ("api.lab", OnlyKubectlAccepts("its wildcard *.lab"))] {
        let named = format!("\"tls-server-name\":\"{name}\",\"server\":");
        comparison.run(name, &[&wild[1]], "", &|it| trusting(&wild[0].pem)(it).replace("\"server\":", &named), wanted);
    }
    comparison.finish();
}

#[test]
fn roots_and_intermediates_are_judged_as_by_kubectl() {
    let mut comparison = Comparison::default();
    let directory = "nameConstraints=permitted;dirName:names";
    for (case, issuer, wanted) in [
        ("plain", CA, BothAccept),
        ("no CA below", Plan { extensions: "basicConstraints=CA:TRUE,pathlen:0", ..CA }, BothAccept),
        ("permitting", with(CA, "nameConstraints=critical,permitted;DNS:localhost"), BothAccept),
        ("excluding", with(CA, "nameConstraints=critical,permitted;DNS:example.test"), BothRefuse("name constraints")),
        ("expired", Plan { years: (2020, 2021), ..CA }, BothRefuse("\" expired at 2021-12-31")),
        ("early", Plan { years: (2098, 2099), ..CA }, BothRefuse("\" is not valid until 2098-01-01")),
        ("not a CA", Plan { extensions: "basicConstraints=CA:FALSE", ..CA }, BothRefuse("\" is not marked as a CA")),
        ("unmarked", Plan { extensions: "keyUsage=keyCertSign", ..CA }, BothRefuse("\" is not marked as a CA")),
        ("not for signing", with(CA, "keyUsage=digitalSignature"), BothRefuse("without keyCertSign")),
        ("for clients", with(CA, "extendedKeyUsage=clientAuth"), BothRefuse("without serverAuth")),
        ("critical", with(CA, "1.2.3.4=critical,ASN1:NULL"), BothRefuse("the unknown critical extension 1.2.3.4")),
        ("directory names", with(CA, directory), OnlyKubectlAccepts("directory names")),
    ] {
        comparison.chain(&format!("a root: {case}"), &[issuer, LEAF], wanted);
        let plans = [CA, Plan { name: INTERMEDIATE.name, ..issuer }, LEAF];
        comparison.chain(&format!("an intermediate: {case}"), &plans, wanted);
        if matches!(wanted, BothRefuse(_)) {
            comparison.chain(&format!("above a CA's: {case}"), &[issuer, with(LEAF, CA.extensions)], wanted);
        }
    }
    comparison.chain("a version 1 root", &[Plan { extensions: "", ..CA }, LEAF], BothAccept);
    let plans = [CA, Plan { extensions: "", ..INTERMEDIATE }, LEAF];
    comparison.chain("a version 1 intermediate", &plans, BothRefuse("not an X.509 version 3 certificate"));
    let plans = [Plan { extensions: "basicConstraints=CA:TRUE,pathlen:0", ..CA }, INTERMEDIATE, LEAF];
    comparison.chain("too long a path", &plans, BothRefuse("does not allow so many intermediate CAs"));
    comparison.finish();
}

#[test]
fn a_bundle_is_read_as_by_kubectl() {
    let mut comparison = Comparison::default();
    let issued = issue(&[CA, INTERMEDIATE, LEAF]);
    let [root, intermediate, leaf] = [0, 1, 2].map(|index| issued[index].pem.as_str());
    let other = CA.issue(None);
    let expired = Plan { years: (2020, 2021), ..INTERMEDIATE }.issue(None).pem;
    let block = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    for (case, bundle, wanted) in [
        ("only the intermediate", intermediate.to_owned(), BothAccept),
        ("the root and the intermediate", format!("{root}{intermediate}"), BothAccept),
        ("only the server's own", leaf.to_owned(), BothAccept),
        ("after an expired namesake", format!("{expired}{intermediate}"), BothAccept),
        ("comments", format!("# ours é\n{root}\nsubject=x\n\0\n{intermediate}trailing"), BothAccept),
        ("CRLF and no last newline", intermediate.trim().replace('\n', "\r\n"), BothAccept),
        ("trailing spaces", intermediate.replace('\n', " \n"), BothAccept),
        ("after a key", format!("{}{intermediate}", other.key), BothAccept),
        ("after bad base64", block("!!!") + intermediate, BothAccept),
        ("after bad DER", block("AAAA") + intermediate, BothAccept),
        ("after a block with no end", format!("{}\n{intermediate}", &root[..200]), BothAccept),
        ("before a block with no end", format!("{intermediate}{}", &root[..200]), BothAccept),
        ("commented out", format!("{}#{intermediate}", other.pem), BothRefuse("unknown authority")),
        ("only the root", root.to_owned(), BothRefuse("unknown authority")),
        ("no certificate", block("AAAA"), BothRefuse("holds no PEM certificate")),
    ] {
        comparison.run(case, &[&issued[2]], "", &trusting(&bundle), wanted);
    }
    let unordered = [&issued[2], &other, &issued[0], &issued[1]];
    comparison.run("a chain out of order", &unordered, "", &trusting(root), BothAccept);
    comparison.finish();
}

#[test]
fn an_empty_ca_file_means_the_systems_roots() {
    let issued = issue(&[CA, LEAF]);
    let (_server, port) = openssl::serve(&[&issued[1]], "", &LISTS);
    let mut config = Client::new(port, "").with_token("any").kubeconfig_json("lab");
    config["clusters"][0]["cluster"]["certificate-authority"] = json!(scratch_file("ca.crt", ""));
    let config = scratch_file("config", config.to_string());
    let roots = scratch_file("roots", &issued[0].pem);
    for command in [Command::new(kubectl()).words(&format!("get --raw /{}", LISTS[0].0)), kubefan(COMMAND)] {
        assert!(command.env("KUBECONFIG", &config).env("SSL_CERT_FILE", &roots).run().ok().contains("reached"));
    }
}

#[test]
fn a_client_key_is_read_as_by_kubectl() {
    let mut comparison = Comparison::default();
    let issued = issue(&[CA, LEAF]);
    let root = &issued[0];
    let server = &issued[1];
    let verify = format!("-Verify 2 -verify_return_error -CAfile '{}'", scratch_file("ca.crt", &root.pem).display());
    let client = |key, extensions| Plan { name: "client", key, extensions, ..LEAF }.issue(Some(root));
    let [rsa, small, p256, p521, ed25519] =
        ["rsa:2048", "rsa:1024", "P-256", "P-521", "ed25519"].map(|key| client(key, "extendedKeyUsage=clientAuth"));
    let old = client("P-384", "");
    let stranger = Plan { name: "stranger", ..LEAF }.issue(None);
    let parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    for (case, certificate, key, wanted) in [
        ("RSA as PKCS #8", &rsa, rsa.key.clone(), BothAccept),
        ("PKCS #1", &rsa, rsa.traditional_key(), BothAccept),
        ("PKCS #8 labelled as PKCS #1", &rsa, rsa.key.replace("PRIVATE", "RSA PRIVATE"), BothAccept),
        ("SEC 1 after its parameters", &p256, format!("{parameters}{}", p256.traditional_key()), BothAccept),
        ("SEC 1 labelled as PKCS #8", &p256, p256.traditional_key().replace("EC PRIVATE", "PRIVATE"), BothAccept),
        ("after its certificate", &p256, format!("{}{}", p256.pem, p256.key), BothAccept),
        ("P-521 as SEC 1", &p521, p521.traditional_key(), BothAccept),
        ("Ed25519", &ed25519, ed25519.key.clone(), BothAccept),
        ("version 1", &old, old.key.clone(), BothAccept),
        ("another's key", &p256, p521.key.clone(), BothRefuse("does not match its key")),
        ("a small key", &small, small.key.clone(), OnlyKubectlAccepts("not RSA of 2048 to 8192 bits")),
    ] {
        let identity = Identity { certificate: certificate.pem.clone(), key };
        let configure = |client: Client| trusting(&root.pem)(client.with_certificate(identity.clone()));
        comparison.run(case, &[server], &verify, &configure, wanted);
    }
    // In TLS 1.3 the server refuses after the handshake, so a client may see only that the connection closed.
    let verify = format!("{verify} -tls1_2");
    comparison.run("none", &[server], &verify, &trusting(&root.pem), BothRefuse("it requires a client certificate"));
    let identity = Identity { certificate: stranger.pem, key: stranger.key };
    let configure = |client: Client| trusting(&root.pem)(client.with_certificate(identity.clone()));
    comparison.run("another CA's", &[server], &verify, &configure, BothRefuse("authority of the client certificate"));
    comparison.finish();
}
