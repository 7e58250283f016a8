//! The fleet that most tests read. A test keeps to a namespace of its own here, and breaks nothing.

use std::sync::LazyLock;

use xtask::{Cluster, ClusterConfig, Hub, Server};

pub struct Fleet {
    pub hub: &'static Hub,
    _server: Server,
    /// Labelled `env=prod`. Without a watch cache, so it streams lists and its versions expire on compaction.
    pub east: Cluster,
    /// Labelled `env=prod`, and joined with its Secrets.
    pub west: Cluster,
    /// Labelled `env=dev`.
    pub north: Cluster,
}

impl Fleet {
    /// In the order of their names.
    pub fn members(&self) -> [&Cluster; 3] {
        [&self.east, &self.north, &self.west]
    }
}

/// The fleet's hub, for a test that needs only a sandbox.
pub fn hub() -> &'static Hub {
    static HUB: LazyLock<Hub> = LazyLock::new(|| Hub::install(Cluster::start("hub")));
    &HUB
}

pub fn fleet() -> &'static Fleet {
    static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
        let east = ClusterConfig::new("east").flags("--watch-cache=false");
        let [east, west, north] = Cluster::start_all([east, ClusterConfig::new("west"), ClusterConfig::new("north")]);
        let hub = hub();
        let server = hub.serve("");
        server.join(&east, "--label env=prod");
        server.join(&west, "--label env=prod --with-secrets");
        server.join(&north, "--label env=dev");
        Fleet { hub, _server: server, east, west, north }
    });
    &FLEET
}
