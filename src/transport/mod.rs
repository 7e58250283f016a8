//! Pooled HTTP connections to one Kubernetes API server.
