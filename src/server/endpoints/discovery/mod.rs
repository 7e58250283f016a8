//! kubefan's own discovery and OpenAPI, and the documents in which any catalog is served.

mod announce;
pub mod documents;
pub mod openapi;
pub mod own;

pub use self::announce::announce_changes;
use self::documents::Document;
use crate::api::error::RequestError;
use crate::api::request_info::RequestInfo;
use crate::fleet::FleetContext;
use crate::server::response::ServerResult;

pub fn serve(context: &FleetContext, info: &RequestInfo) -> ServerResult {
    let catalog = || info.require_read("discovery").map(|()| own::catalog(context));
    match (Document::at(&info.path), info.path.segments().as_slice()) {
        (Some(document), ["apis", ..]) => documents::serve(&*catalog()?, document, &info.headers),
        (_, ["openapi", rest @ ..]) => openapi::serve(&*catalog()?, rest, &info.headers),
        _ => Err(RequestError::NoSuchPath.into()),
    }
}
