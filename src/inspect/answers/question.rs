//! What the page can ask, and who answers it.

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::publisher::{Publisher, Update};
use super::{application, capacity, changes, clusters, log, matrix, object, problems, search, table};
use crate::inspect::client::Client;
use crate::inspect::error::ReadError;
use crate::inspect::narrowing::Narrowing;
use crate::inspect::retry::Retry;

/// A question, and the clusters and the moment that it is about. What is empty leaves out nothing.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Inquiry {
    question: Question,
    fleet: String,
    cluster: String,
    cluster_labels: String,
    /// A past moment, with its zone.
    at: String,
}

/// Each line has a question's name, its parameters, and the function that answers it until it fails.
macro_rules! questions {
    ($($name:ident($parameters:ty) => $follow:path,)*) => {
        #[derive(Deserialize)]
        #[serde(tag = "topic", content = "parameters")]
        #[cfg_attr(test, derive(ts_rs::TS))]
        enum Question {
            $($name($parameters),)*
        }

        /// Sends updates of the answer until it is dropped, or until the answer can no longer change.
        pub async fn answer(client: Client, inquiry: Inquiry, id: u32, sender: mpsc::Sender<Update>) {
            let client = inquiry.narrow(client);
            match &inquiry.question {
                $(Question::$name(parameters) => {
                    let mut attempts = Attempts::new(Publisher::new(id, sender));
                    loop {
                        let result = match &client {
                            Ok(client) => $follow(client, parameters, &mut attempts.publisher).await,
                            Err(error) => Err(error.clone()),
                        };
                        let Err(error) = result else { return };
                        attempts.fail(&error).await;
                    }
                })*
            }
        }

        #[cfg(test)]
        pub fn declare_answers(declarations: &mut super::typescript::Declarations) {
            $(declarations.add_answer(stringify!($name), $follow);)*
        }
    };
}

questions! {
    Application(application::ObjectName) => application::follow,
    Capacity(()) => capacity::follow,
    Changes(changes::ChangesQuestion) => changes::follow,
    Clusters(()) => clusters::follow,
    History(()) => changes::follow_status,
    Log(log::LogQuestion) => log::follow,
    Manifest(application::ObjectName) => object::follow,
    OwnNamespaces(()) => clusters::own_namespaces,
    Problems(matrix::InNamespace) => problems::follow,
    Search(search::SearchQuestion) => search::follow,
    Table(table::TableQuestion) => table::follow,
    Types(()) => table::follow_types,
    Workloads(matrix::InNamespace) => matrix::follow,
}

impl Inquiry {
    fn narrow(&self, client: Client) -> Result<Client, ReadError> {
        let Self { fleet, cluster, cluster_labels, at, .. } = self;
        let client = client.narrowed(&Narrowing { fleet, cluster, cluster_labels })?;
        if at.is_empty() {
            return Ok(client);
        }
        let problem = match at.parse::<jiff::Timestamp>() {
            _ if !client.scope.has_queries() => "a member's context has no past: use a fleet's".to_owned(),
            Err(_) => format!("{at:?} is neither an age, such as 2h, nor a time, such as 2026-01-31 14:00"),
            Ok(_) => return Ok(client.at(Some(at.clone()))),
        };
        Err(ReadError::InvalidRequest(problem))
    }
}

struct Attempts<S, R> {
    publisher: Publisher<S, R>,
    retry: Retry,
    began: Instant,
}

impl<S: Serialize, R: Serialize> Attempts<S, R> {
    fn new(publisher: Publisher<S, R>) -> Self {
        Self { publisher, retry: Retry::default(), began: Instant::now() }
    }

    /// Returns when it is time for the next attempt.
    async fn fail(&mut self, error: &ReadError) {
        self.publisher.fail(error).await;
        sleep(self.retry.delay(self.began.elapsed(), Some(error))).await;
        self.began = Instant::now();
    }
}
