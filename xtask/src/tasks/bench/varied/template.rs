//! JSON text with slots such as `<Uid>`, which are filled for each pod by copying bytes.

use std::fmt::Display;
use std::io::Write;

use super::random::Random;

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Suffix,
    Uid,
    OwnerUid,
    Version,
    Cluster,
    Node,
    HostIp,
    PodIp,
    VolumeSuffix,
    Restarts,
    Created,
    Started,
    LastFinished,
    LastStarted,
    Updated,
    /// 64 hexadecimal digits, new at each place.
    Digest,
}

const SLOTS: [(&str, Slot); 16] = [
    ("Suffix", Slot::Suffix),
    ("Uid", Slot::Uid),
    ("OwnerUid", Slot::OwnerUid),
    ("Version", Slot::Version),
    ("Cluster", Slot::Cluster),
    ("Node", Slot::Node),
    ("HostIp", Slot::HostIp),
    ("PodIp", Slot::PodIp),
    ("VolumeSuffix", Slot::VolumeSuffix),
    ("Restarts", Slot::Restarts),
    ("Created", Slot::Created),
    ("Started", Slot::Started),
    ("LastFinished", Slot::LastFinished),
    ("LastStarted", Slot::LastStarted),
    ("Updated", Slot::Updated),
    ("Digest", Slot::Digest),
];

/// What goes into the slots. Its buffers serve one pod after another.
#[derive(Default)]
pub struct Values([Vec<u8>; SLOTS.len()]);

impl Values {
    pub fn cleared(&mut self, slot: Slot) -> &mut Vec<u8> {
        self.0[slot as usize].clear();
        &mut self.0[slot as usize]
    }

    pub fn set(&mut self, slot: Slot, value: impl Display) {
        write!(self.cleared(slot), "{value}").expect("a write into memory");
    }
}

pub struct Template {
    start: String,
    /// Each slot, and the text after it.
    parts: Vec<(Slot, String)>,
}

impl Template {
    pub fn new(text: &str) -> Template {
        let mut pieces = text.split('<');
        let start = pieces.next().unwrap_or_default().to_owned();
        let part = |piece: &str| {
            let (name, after) = piece.split_once('>').expect("the end of a slot");
            (SLOTS.iter().find(|(known, _)| *known == name).expect("a known slot").1, after.to_owned())
        };
        Template { start, parts: pieces.map(part).collect() }
    }

    pub fn write(&self, values: &Values, digests: &mut Random, out: &mut Vec<u8>) {
        out.extend_from_slice(self.start.as_bytes());
        for (slot, after) in &self.parts {
            match slot {
                Slot::Digest => digests.write_hex(64, out),
                _ => out.extend_from_slice(&values.0[*slot as usize]),
            }
            out.extend_from_slice(after.as_bytes());
        }
    }
}

/// Keeps the order of the fields, as kube-apiserver does and `json!` does not. Leaves out those with no text.
pub fn object<const N: usize>(fields: [(&str, String); N]) -> String {
    let present = fields.iter().filter(|(_, json)| !json.is_empty());
    format!("{{{}}}", present.map(|(key, json)| format!(r#""{key}":{json}"#)).collect::<Vec<_>>().join(","))
}

/// No text if there are no elements.
pub fn array(elements: impl IntoIterator<Item = impl Display>) -> String {
    let elements: Vec<String> = elements.into_iter().map(|element| element.to_string()).collect();
    if elements.is_empty() { String::new() } else { format!("[{}]", elements.join(",")) }
}

pub fn quoted(text: impl Display) -> String {
    format!(r#""{text}""#)
}

/// No text unless the condition holds.
pub fn only_if(condition: bool, json: impl Display) -> String {
    if condition { json.to_string() } else { String::new() }
}
