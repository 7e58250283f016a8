pub const UNCHANGED: &[(&str, &str)] = &[];
pub const NOT_IN_SCHEMAS: &[(&str, &[&str])] =
    &[("", &["gateway.networking.k8s.io "]), ("", &["controllerrevisions data "])];
