//! The log on standard error.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start(level: LogLevel, format: LogFormat) {
    let level = match level {
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };

    // Libraries stay at info, since their debug lines may quote headers and bodies.
    let targets = Targets::new().with_default(level.min(LevelFilter::INFO)).with_target("kubefan", level);
    // kube warns with the whole body of a response that it cannot decode, which may be a Secret.
    let targets = targets.with_target("kube_client::client", level.min(LevelFilter::ERROR));
    // sqlx warns with the value of a URL's parameter that it does not know, which may be a password.
    let targets = targets.with_target("sqlx", LevelFilter::OFF);
    // The audit log is a record, which no level may turn off.
    let targets = targets.with_target("audit", LevelFilter::INFO);
    let lines = fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(targets).init();
}
