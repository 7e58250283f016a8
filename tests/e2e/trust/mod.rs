//! Certificates, kubeconfigs and tokens.
