//! A real Prometheus.

use serde_json::Value;

use crate::programs::Tool;
use crate::{Command, Process, plain_request, scratch_file};

pub struct Prometheus {
    port: u16,
    process: Process,
}

impl Prometheus {
    #[track_caller]
    pub fn start(port: u16, settings: &Value) -> Prometheus {
        let settings = scratch_file("prometheus.yml", settings.to_string());
        let process = Command::new(Tool::Prometheus.path().expect("Prometheus"))
            .folder(settings.with_file_name(""))
            .words(&format!("--config.file=prometheus.yml --web.listen-address=127.0.0.1:{port}"))
            .spawn();
        process.wait_for_output("Server is ready");
        Prometheus { port, process }
    }

    pub fn log(&self) -> String {
        self.process.stderr()
    }

    /// The `data` of an answer of its API, such as `targets`.
    #[track_caller]
    pub fn get(&self, endpoint: &str) -> Value {
        let request = http::Request::get(format!("/api/v1/{endpoint}")).body(String::new()).expect("a valid path");
        let reply = plain_request(self.port, request).expect("an answer");
        let mut answer: Value = serde_json::from_str(reply.body()).expect("JSON");
        assert_eq!(answer["status"], "success", "{endpoint}: {answer}");
        answer["data"].take()
    }

    /// The series that an expression has now.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let expression: String = form_urlencoded::byte_serialize(expression.as_bytes()).collect();
        serde_json::from_value(self.get(&format!("query?query={expression}"))["result"].take()).expect("a vector")
    }
}
