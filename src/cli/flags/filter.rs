//! The flags that choose which objects `find` and `where` show.

use clap::builder::NonEmptyStringValueParser;

use crate::inspect::Client;
use crate::inspect::filter::Filter;

#[derive(clap::Args)]
pub struct FilterFlags {
    /// Only objects that are not Healthy
    #[arg(long)]
    unhealthy: bool,

    /// Only objects with an image that matches this regular expression
    #[arg(long, value_name = "REGEX", value_parser = NonEmptyStringValueParser::new())]
    pub image: Option<String>,

    /// Also show, marked with their age, the objects that the server has cached of clusters that are down
    #[arg(long, conflicts_with = "local")]
    pub last_known: bool,
}

impl FilterFlags {
    pub fn configure(&self, client: Client) -> anyhow::Result<Client> {
        Ok(if self.last_known { client.with_last_known()? } else { client })
    }

    pub fn with_text(&self, text: Option<&str>) -> anyhow::Result<Filter> {
        Ok(Filter::new(text, self.image.as_deref(), self.unhealthy)?)
    }

    /// The end of a sentence that says that nothing was found. Empty if no flag is set.
    pub fn describe(&self) -> String {
        let flags = self.unhealthy.then(|| "--unhealthy".to_owned());
        let flags: Vec<_> = flags.into_iter().chain(self.image.iter().map(|it| format!("--image {it}"))).collect();
        if flags.is_empty() { String::new() } else { format!(" with {}", flags.join(" ")) }
    }
}
