//! The benchmark's cases, by the names that `--cases` and the table use.

use std::fmt;

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Case {
    /// Lists from three real members
    List,
    /// Gets from a real member
    Get,
    /// Filters, a top ten and a count on three real members
    Query,
    /// Many watches of three real members
    Watch,
    /// kubectl on three real members that are 50 ms from the hub
    Distant,
    /// Long lists, large objects and a stalled reader, from simulated members
    LargeList,
    /// Pages from simulated members with a high latency
    Paging,
    /// Start-up and idle cost with 1,000 simulated members
    IdleFleet,
    /// One list and one top ten of 1,000 simulated members
    FleetList,
    /// The bytes and the CPU of an event in a watch of 1,000 simulated members
    FleetWatch,
    /// One user who reads nothing of many lists and watches of 200 simulated members, within a memory budget
    Budget,
    /// The costliest queries within the limits, and probes meanwhile. It runs `budget` too, as its baseline
    CostlyQueries,
    /// kubectl and an informer on 5,000 simulated members, through the hub
    ThroughHub,
    /// Lists, queries and watches of three real members, from the cache
    Cache,
    /// Two million cached pods of 1,000 simulated members
    CacheFleet,
    /// A cache whose simulated members make 5,000 changes a second
    CacheChurn,
    /// Fifty users who list one namespace of 200 cached members at once
    CacheUsers,
    /// Recording 2,000 changes a second in SQLite, and reading the past among a million
    HistorySqlite,
    /// The same in PostgreSQL
    HistoryPostgres,
    /// A restart with 200,000 recorded pods
    HistoryRestart,
    /// A simulated member that returns under 500 open watches, with and without the cache
    MemberReturn,
    /// kubectl through a kept local server with 20 contexts
    Local,
    /// Lists, a stalled reader and reconnections through the agent of a real member
    Agent,
    /// 1,000 agents of simulated members that dial the hub at once
    AgentFleet,
    /// `kubefan ui` in Chromium, on 2,000 workloads of 200 simulated members
    Page,
    /// Every view of the page on 200 slow simulated members, of which one comes and goes
    PageSlow,
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
