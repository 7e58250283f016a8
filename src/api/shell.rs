//! Commands that messages advise.

use super::names::FLEET_OF_ALL;

/// A line that a shell splits into these words.
pub fn command_line<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let quote = |word: T| match word.as_ref() {
        // The library quotes these too, which no shell needs after a command's name.
        word if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@=,".contains(c)) => {
            word.to_owned()
        }
        word => shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned(),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// The narrowest grant that would do. It never names the fleet `all`, or leaves out the namespace.
pub fn advice_on_grant(user: Option<&str>, fleet: Option<&str>) -> String {
    let user = format!("--user={}", user.unwrap_or("USER"));
    let fleet = fleet.filter(|fleet| *fleet != FLEET_OF_ALL).unwrap_or("FLEET");
    let command = command_line(["kubefan", "grant", &user, "--fleet", fleet, "-n", "NAMESPACE"]);
    format!("an administrator can run `{command}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_stays_one_word_and_plain_ones_stay_plain() {
        assert_eq!(command_line(["--replicas=3", "pods/web@west", "prod-*"]), "--replicas=3 pods/web@west 'prod-*'");
        let words = ["", "a b", "$(id)", "`id`", "it's", "!dev", "a;b", "~"];
        assert_eq!(shlex::split(&command_line(words)).unwrap(), words);
    }
}
