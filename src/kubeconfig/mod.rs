//! Kubeconfigs, read as kubectl reads them.
