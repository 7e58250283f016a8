//! Queries on real control planes.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use xtask::programs::{self, Tool, Version};
use xtask::{Client, Command};

use super::fetch::time;
use super::objects::{PODS, RARE_IMAGE, has_rare_image, name, restarts};
use super::real::{Members, time_cached_document};
use super::report::{Report, Samples};
use super::setup::{Setup, gzip};
use super::usage::peak_mebibytes;

/// A field selector, and the names or the rows that it must give.
pub struct Question {
    pub selector: String,
    pub expected: Vec<String>,
}

impl Question {
    /// For the pods whose index `is_wanted` accepts.
    pub fn filter(selector: &str, members: &Members, is_wanted: impl Fn(usize) -> bool) -> Question {
        let pods = members.all_pods().filter(|(_, index)| is_wanted(*index));
        Question { selector: selector.to_owned(), expected: pods.map(qualified).collect() }
    }

    pub fn image(members: &Members) -> Question {
        Question::filter(&format!("image=~{RARE_IMAGE}"), members, has_rare_image)
    }

    pub fn top_ten(members: &Members) -> Question {
        let mut pods: Vec<_> = members.all_pods().collect();
        pods.sort_by_key(|(_, index)| std::cmp::Reverse(restarts(*index)));
        let expected = pods.into_iter().take(10).map(qualified).collect();
        Question { selector: "sortBy=-restarts,top=10".to_owned(), expected }
    }

    pub fn count(members: &Members) -> Question {
        let crashing = (0..members.pods).filter(|index| restarts(*index) > 0).count();
        let rows = [("Pending", members.pods - crashing), ("CrashLoopBackOff", crashing)].map(|(status, count)| {
            members.clusters.iter().map(move |cluster| format!(r#"["{}","{status}",{count}]"#, cluster.name()))
        });
        Question {
            selector: "countBy=CLUSTER,countBy=STATUS".to_owned(),
            expected: rows.into_iter().flatten().collect(),
        }
    }

    /// Returns a measurement, which fails if the answer is wrong.
    pub fn asked_by(&self, reader: &Client) -> Result<impl FnMut() -> Result<Duration>> {
        self.answered_from(0, reader)
    }

    /// The same, for an answer that must come from the cache of this many members.
    pub fn answered_from(&self, cached_members: usize, reader: &Client) -> Result<impl FnMut() -> Result<Duration>> {
        let is_count = self.selector.contains("countBy");
        let connection = gzip(&if is_count { reader.tables() } else { reader.clone() }).fleet().connect()?;
        let query =
            form_urlencoded::Serializer::new(String::new()).append_pair("fieldSelector", &self.selector).finish();
        Ok(move || {
            let (elapsed, answer) = time_cached_document(&connection, &format!("{PODS}?{query}"), cached_members)?;
            let describe = |item: &Value| match item["metadata"]["name"].as_str() {
                Some(name) => name.to_owned(),
                None => item["cells"].to_string(),
            };
            let items = answer[if is_count { "rows" } else { "items" }].as_array().into_iter().flatten();
            let found: Vec<String> = items.map(describe).collect();
            ensure!(!found.is_empty() && found == self.expected, "{} gave {found:.200?}", self.selector);
            Ok(elapsed)
        })
    }
}

fn qualified((cluster, index): (&str, usize)) -> String {
    format!("{}@{cluster}", name(index))
}

pub fn run(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let server = members.server(setup);
    let reader = setup.reader(&server);
    let rounds = setup.size(11, 1);
    let whole = [members.merged(&gzip(&reader))?];
    let image = Question::image(members);
    let top_ten = Question::top_ten(members);
    let count = Question::count(members);
    let path = Question::filter("status.containerStatuses[*].restartCount>0", members, |index| restarts(index) > 0);
    for question in [&image, &path, &top_ten, &count] {
        let times = Samples::interleaved(rounds, [&mut question.asked_by(&reader)?, &mut || time(&whole)])?;
        report.ratio(&format!("`{}`: time against the whole list", question.selector), times.each_ref(), Some(1.0));
    }
    report.at_most("Peak memory", peak_mebibytes(server.process().id())?, 48.0, "MiB");

    let view = setup.reader(&setup.hub).fleet();
    let run = |command: Command| {
        let began = Instant::now();
        let printed = command.run().ok();
        let names: Vec<&str> = printed.lines().filter_map(|line| line.split(' ').next()).collect();
        ensure!(names == image.expected, "kubectl printed {printed:.200}");
        Ok(began.elapsed())
    };
    let by_query = format!("get pods --no-headers --field-selector {}", image.selector);
    let program = format!(r#".items[] | select(any(.spec.containers[].image; test("{RARE_IMAGE}"))).metadata.name"#);
    let kubectl = programs::kubernetes(Version::Current)?.kubectl;
    let jq = Tool::Jq.path()?;
    let by_jq = || {
        view.command("sh").arg("-c").arg(r#""$0" get pods -o json | "$1" -r "$2""#).arg(&kubectl).arg(&jq).arg(&program)
    };
    let times =
        Samples::interleaved(setup.size(3, 1), [&mut || run(view.kubectl_command(&by_query)), &mut || run(by_jq())])?;
    report.ratio("The image query by kubectl, against `kubectl -o json` piped to jq", times.each_ref(), Some(0.1));
    Ok(())
}
