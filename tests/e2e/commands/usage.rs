//! What the commands do before they reach a cluster.

use xtask::{Client, Command, free_port, kubefan, scratch_file};

#[test]
fn a_wrong_argument_is_refused_with_its_cause() {
    for (words, cause) in [
        ("install --external https://hub:1", "with no scheme"),
        ("install --external hub", "a host and a port"),
        ("install --external hub:0", "from 1 to 65535"),
        ("install --external hub:1 --image a", "cannot be used with"),
        ("install --image 'a b'", "an image is named as in"),
        ("install --image a --timeout soon", "as in 90s"),
        ("install -- --secure-port 9443", "give `install` the flag --port"),
        ("install --remove-flag allow-writes -- --allow-writes", "both given and removed"),
        ("install --remove-import rancher", "the sources are"),
        ("install --image a -- --alow-writes", "would not start"),
        ("join East --member-kubeconfig f", "lower-case letters"),
        ("join ../east --member-kubeconfig f", "lower-case letters"),
        ("join east --member-kubeconfig f --label kubefan.io/member=west", "kubefan's own"),
        ("join east --member-kubeconfig f --access admin", "viewer, impersonate"),
        ("join east --member-kubeconfig absent.yaml", "absent.yaml"),
        ("unjoin east --member-context east", r#"has no context "east""#),
        ("uninstall -n a/b", "lower-case letters"),
        ("doctor --kubeconfig absent.yaml", "absent.yaml"),
    ] {
        let complaint = kubefan(words).run().failed();
        assert!(complaint.starts_with("error: ") && complaint.contains(cause), "{words}: {complaint}");
    }
}

#[test]
fn a_hub_that_is_down_is_one_sentence_that_holds_no_credential() {
    let authority = xtask::Authority::new("gone").pem();
    let hub = Client::new(free_port(), &authority).with_token("very-private");
    for words in ["install --external localhost:1", "uninstall", "unjoin east"] {
        let complaint = hub.kubefan(words).failed();
        assert!(complaint.contains("cannot reach the hub") && complaint.contains("refused"), "{words}: {complaint}");
        assert!(complaint.lines().count() == 1 && !complaint.contains("very-private"), "{words}: {complaint}");
    }
}

#[test]
fn bash_completes_commands_and_their_values() {
    let script = scratch_file("kubefan.bash", kubefan("completions bash").run().clean());
    let complete = |words: &str| {
        let call =
            r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kubefan kubefan "${@: -1}" "${@: -2:1}""#;
        let program = format!(r#"{call}; echo "${{COMPREPLY[@]}}""#);
        Command::new("bash").arg("-c").arg(program).arg(&script).words(words).run().clean()
    };
    assert_eq!(complete("kubefan un"), "unjoin uninstall\n");
    assert_eq!(complete("kubefan join east --access i"), "impersonate\n");
}

#[test]
fn help_has_examples() {
    for command in
        ["", "install", "join", "unjoin", "doctor", "uninstall", "completions", "find", "where", "changes", "at"]
    {
        let help = kubefan(&format!("{command} --help")).run().clean();
        let (_, examples) = help.split_once("Examples:\n").unwrap_or_else(|| panic!("{help}"));
        assert!(examples.contains(&format!("kubefan {command}")), "{help}");
    }
}
