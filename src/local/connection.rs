//! A command's hold on a local server, whichever process runs it.

use std::path::PathBuf;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};

use super::kept;
use super::server::ContextsServer;
use super::settings::Settings;
use super::status::{Status, Update};
use crate::client::kubeconfig::replace_file;
use crate::terminal::warn;

pub struct LocalFleet {
    pub status: Status,
    /// The kubeconfig that a kept server keeps up to date for as long as it runs.
    pub kept_kubeconfig: Option<PathBuf>,
    pub has_stable_port: bool,
    /// A kept server runs for as long as this is held.
    updates: BoxStream<'static, Update>,
}

impl LocalFleet {
    /// With a `keep` of zero the server runs in this process. `kubectl` is the command that its advice names.
    pub async fn connect(settings: Settings, keep: Duration, kubectl: String) -> anyhow::Result<Self> {
        if !keep.is_zero() {
            let kept::Attached { status, kubeconfig, updates } = kept::attach(settings, keep, kubectl).await?;
            return Ok(Self { status, kept_kubeconfig: Some(kubeconfig), has_stable_port: true, updates });
        }

        let has_stable_port = settings.port.is_some_and(|port| port != 0);
        let server = ContextsServer::start(settings, vec![0], kubectl)?;
        let updates = stream::unfold(server.updates.subscribe(), async |mut updates| {
            updates.changed().await.ok()?;
            let update = updates.borrow_and_update().clone();
            Some((update, updates))
        });
        Ok(Self { status: server.status().await?, kept_kubeconfig: None, has_stable_port, updates: updates.boxed() })
    }

    pub fn print_warnings(&self) {
        self.status.warnings.iter().for_each(warn);
        if self.kept_kubeconfig.is_some() && self.status.members.iter().any(|member| member.has_plugin_failed) {
            warn("a kept server cannot prompt for a login: log in with kubectl, or start it anew after --stop");
        }
    }

    /// Rewrites `kubeconfig`, if there is one, at each change. Returns only if a kept server has ended.
    pub async fn follow(mut self, kubeconfig: Option<PathBuf>, on_error: impl Fn(String)) {
        while let Some(update) = self.updates.next().await {
            match (update, &kubeconfig) {
                (Ok(text), Some(path)) => {
                    replace_file(path, text.as_bytes(), None).unwrap_or_else(|error| on_error(format!("{error:#}")));
                }
                (Ok(_), None) => {}
                (Err(cause), _) => on_error(format!("the members stay as they were: {cause}")),
            }
        }
    }
}
