//! Name lookups of the statically linked releases.

/// A static glibc would load the modules that the machine's `nsswitch.conf` names, and one built for another glibc can
/// crash it. So it keeps to its built-in sources, as kubectl does. Call this before any thread starts.
///
/// glibc has no other switch for this. The function is declared in its public `<nss.h>`, despite the underscores.
pub fn use_built_in_sources() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    if cfg!(target_feature = "crt-static") {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, sources: *const libc::c_char) -> libc::c_int;
        }
        // SAFETY: both arguments are static C strings, and no other thread looks up a name yet.
        unsafe {
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
            __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
        }
    }
}
