//! The fields that Kubernetes leaves out when they are zero or false.
//!
//! No schema says which those are: an absent `readyReplicas` is 0, and an absent `runAsUser` is not. So they are listed.

use super::step::Step;

/// Wherever they are. A field is not here if its absence can mean true, or can mean the pod's own setting.
const FALSE_IF_ABSENT: [&str; 21] = [
    "allowVolumeExpansion",
    "blockOwnerDeletion",
    "controller",
    "globalDefault",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "immutable",
    "insecureSkipTLSVerify",
    "manualSelector",
    "optional",
    "paused",
    "privileged",
    "publishNotReadyAddresses",
    "readOnly",
    "readOnlyRootFilesystem",
    "shareProcessNamespace",
    "stdin",
    "suspend",
    "tty",
    "unschedulable",
];
const ZERO_IF_ABSENT: [&str; 3] = ["hostPort", "initialDelaySeconds", "minReadySeconds"];
/// Directly in `status`, besides the fields that end in `Replicas`.
const ZERO_IN_STATUS: [&str; 9] = [
    "active",
    "failed",
    "numberAvailable",
    "numberReady",
    "numberUnavailable",
    "replicas",
    "succeeded",
    "terminating",
    "updatedNumberScheduled",
];
/// Without one of these, its fields have their defaults. Without any other parent, such as a volume's `secret`, its
/// fields do not apply at all.
const OMITTED_PARENTS: [&str; 3] = ["spec", "status", "securityContext"];

/// The keys of these maps are their authors' own, whatever they are called.
const MAPS: [&str; 6] = ["annotations", "data", "labels", "matchLabels", "nodeSelector", "selector"];

/// What the field at the end of the path is if it is absent.
pub fn zero_of(path: &[Step]) -> Option<&'static str> {
    let name = path.last()?.field_name()?;
    if matches!(path, [.., parent, _] if parent.field_name().is_some_and(|parent| MAPS.contains(&parent))) {
        return None;
    }
    let is_in_status = matches!(path, [parent, _] if parent.field_name() == Some("status"));
    if FALSE_IF_ABSENT.contains(&name) {
        return Some("false");
    }
    let is_count = is_in_status && (name.ends_with("Replicas") || ZERO_IN_STATUS.contains(&name));
    (is_count || ZERO_IF_ABSENT.contains(&name)).then_some("0")
}

/// Makes the path select that zero where the field is absent.
pub fn include_zero(path: &mut Vec<Step>) {
    let Some(zero) = zero_of(path) else { return };
    let is_omitted_parent = |step: &&Step| step.field_name().is_some_and(|name| OMITTED_PARENTS.contains(&name));
    let parents = path.iter().rev().skip(1).take_while(is_omitted_parent).count();
    let fields = path.split_off(path.len() - 1 - parents);
    path.push(Step::OrZero { fields, zero });
}
