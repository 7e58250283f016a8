//! Certificates and TLS servers from the `openssl` program, in forms that rcgen and rustls do not make.

use std::fs;
use std::path::PathBuf;

use x509_parser::pem::parse_x509_pem;
use x509_parser::x509::X509Version;
use xtask::{Command, Process, free_port, scratch_folder};

const CONFIG: &str = "[req]\ndistinguished_name=names\n[names]\nO=lab\n[any]\ncommonName=supplied\n\
                      [ca]\ndefault_ca=own\n[own]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\npolicy=any\n";

/// A certificate to be made.
#[derive(Clone, Copy)]
pub struct Plan {
    pub name: &'static str,
    /// `rsa:BITS`, `ed25519` or a curve.
    pub key: &'static str,
    /// Lines in openssl's syntax. With none, the certificate is of version 1.
    pub extensions: &'static str,
    pub digest: &'static str,
    /// The first and the last year of its validity.
    pub years: (u16, u16),
    /// More flags for signing it.
    pub flags: &'static str,
}

pub const CA: Plan = Plan {
    name: "root",
    key: "P-256",
    extensions: "basicConstraints=critical,CA:TRUE",
    digest: "sha256",
    years: (2020, 2099),
    flags: "",
};
pub const INTERMEDIATE: Plan = Plan { name: "intermediate", ..CA };
pub const LEAF: Plan = Plan { name: "localhost", extensions: "subjectAltName=DNS:localhost,IP:127.0.0.1", ..CA };

pub struct Certificate {
    pub pem: String,
    pub key: String,
    folder: PathBuf,
}

fn openssl(words: &str) -> Command {
    Command::new("openssl").words(words)
}

impl Plan {
    /// With no issuer, it signs itself.
    pub fn issue(self, issuer: Option<&Certificate>) -> Certificate {
        let folder = scratch_folder("certificate");
        fs::write(folder.join("config"), format!("{CONFIG}[added]\n{}\n", self.extensions)).unwrap();
        fs::write(folder.join("index"), "").unwrap();
        let run = |words: String| openssl(&words).folder(&folder).run().ok();
        let key = match self.key {
            curve if curve.starts_with("P-") => format!("ec -pkeyopt ec_paramgen_curve:{curve}"),
            other => other.to_owned(),
        };
        run(format!("req -config config -new -newkey {key} -nodes -keyout key -subj /CN={} -out request", self.name));
        let digest = self.digest;
        let flags = self.flags;
        let (first, last) = self.years;
        let issuer = issuer.map(|issuer| issuer.folder.display());
        if self.extensions.is_empty() {
            // From OpenSSL 3.2 on, version 1 must be asked for.
            let help = openssl("req -help").run();
            let version = if (help.stdout + &help.stderr).contains("-x509v1") { "-x509v1" } else { "-x509" };
            let signer = issuer.map_or("-key key".to_owned(), |it| format!("-CA '{it}/pem' -CAkey '{it}/key'"));
            run(format!("req -config config -in request {version} {signer} -{digest} -out pem"));
        } else {
            let signer = issuer
                .map_or("-selfsign -keyfile key".to_owned(), |it| format!("-cert '{it}/pem' -keyfile '{it}/key'"));
            let validity = format!("-startdate {first}0101000000Z -enddate {last}1231000000Z");
            run(format!(
                "ca -config config -batch -notext -in request -extensions added {signer} -md {digest} {validity} {flags} -out pem"
            ));
        }
        let [pem, key] = ["pem", "key"].map(|name| fs::read_to_string(folder.join(name)).unwrap());
        let version = parse_x509_pem(pem.as_bytes()).unwrap().1.parse_x509().unwrap().version();
        assert_eq!(version == X509Version::V1, self.extensions.is_empty());
        Certificate { pem, key, folder }
    }
}

impl Certificate {
    /// Its key as PKCS #1 or SEC 1.
    pub fn traditional_key(&self) -> String {
        openssl("pkey -traditional -in key").folder(&self.folder).run().ok()
    }
}

/// Serves these files with the chain, whose first certificate is the server's. Returns its port.
pub fn serve(chain: &[&Certificate], flags: &str, files: &[(&str, &str)]) -> (Process, u16) {
    let folder = scratch_folder("served");
    let port = free_port();
    let issuers: String = chain[1..].iter().map(|it| it.pem.as_str()).collect();
    for (path, content) in [("pem", &*chain[0].pem), ("key", &chain[0].key), ("issuers", &issuers)].iter().chain(files)
    {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), content).unwrap();
    }
    let issuers = if issuers.is_empty() { "" } else { "-cert_chain issuers" };
    let words = format!(
        "s_server -WWW -accept 127.0.0.1:{port} -cert pem -key key {issuers} -cipher DEFAULT:@SECLEVEL=0 {flags}"
    );
    let process = openssl(&words).folder(folder).spawn();
    process.wait_for_output("ACCEPT");
    (process, port)
}
