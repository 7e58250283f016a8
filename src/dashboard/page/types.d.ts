// Generated from the Rust types of src/inspect/answers by `cargo xtask generate`. Do not edit.

export type Answers = {
  Application: { summary: ApplicationSummary, row: InCluster },
  Capacity: { summary: Coverage, row: ClusterCapacity },
  Changes: { summary: ChangesSummary, row: ChangeRow },
  Clusters: { summary: Fleets, row: Cluster },
  History: { summary: HistoryState, row: null },
  Log: { summary: LogSummary, row: string },
  Manifest: { summary: Manifest, row: null },
  OwnNamespaces: { summary: Array<string>, row: null },
  Problems: { summary: FoundObjects, row: null },
  Search: { summary: FoundObjects, row: null },
  Table: { summary: TableSummary, row: TableRow },
  Types: { summary: Array<ResourceType>, row: null },
  Workloads: { summary: MatrixSummary, row: WorkloadRow },
};

export type Allocation = { allocatable: number, requested: number,
/**
 * The sum of what is left on each schedulable node. An overcommitted node counts as zero.
 */
free: number, };

export type ApplicationSummary = { type: ResourceType, hasHealth: boolean, differences: Array<Difference>,
/**
 * The objects whose changes may explain a fault of this one.
 */
related: Array<RelatedObject>,
/**
 * Each part has its own, since a cluster may refuse one and not another.
 */
copies: Coverage,
/**
 * Null for a type that has no pods.
 */
pods: Coverage | null, events: Coverage, };

export type Capacity = { nodes: number, schedulableNodes: number, cpuMillis: Allocation, memoryBytes: Allocation, pods: Allocation, };

export type ChangeRow = { type: string, cluster: string, namespace: string, name: string, change: ChangeType,
/**
 * One that was found after a gap has the gap instead.
 */
time: string | null, gap: Period | null,
/**
 * Only if one name was asked for, and the object existed before and after.
 */
diff: Array<string>,
/**
 * The field managers that wrote, as far as `managedFields` shows.
 */
managers?: Array<string>,
/**
 * Set if the health changed.
 */
formerHealth?: string | null,
/**
 * Also set for an object that was created or deleted as Degraded.
 */
health?: string | null, reason?: string, };

export type ChangeType = "Created" | "Changed" | "StatusChanged" | "Deleted";

export type ChangesQuestion = {
/**
 * Empty for all that are recorded.
 */
type: string, namespace: string,
/**
 * Empty for every object.
 */
name: string,
/**
 * The length of the period, which ends now or at the moment that is being looked at.
 */
seconds: number, };

export type ChangesSummary = { since: string, until: string, gaps: Array<SharedGap>,
/**
 * Whether older changes of the period were left out, because there are too many.
 */
isCut: boolean, types: Array<string>, coverage: Coverage, };

/**
 * What is empty is not known.
 */
export type Cluster = { name: string, ready: boolean | null,
/**
 * Why it is not ready.
 */
cause: string, labels: { [key in string]: string }, version: string, orphanedGroups: Array<string>, aliases: Array<string>, access: string, source: string, server: string, };

/**
 * A cluster that has no node has no row.
 */
export type ClusterCapacity = {
/**
 * Some of the nodes and pods that are left out of the figures, each with its cause.
 */
malformed: Array<string>, nodes: number, schedulableNodes: number, cpuMillis: Allocation, memoryBytes: Allocation, pods: Allocation, };

export type Container = { name: string,
/**
 * If so, there is a previous log.
 */
restarted: boolean, };

export type Coverage = {
/**
 * The clusters that were asked.
 */
selected: Array<string>,
/**
 * Those whose present objects are not in the answer, each with the cause.
 */
missing: { [key in string]: string },
/**
 * Those of the missing whose old objects are in it, each with when it was last seen.
 */
lastKnown: { [key in string]: string },
/**
 * Those of the missing that refuse the user.
 */
refusing: Array<string>,
/**
 * The types that could not be read at all.
 */
failed: { [key in string]: Problem }, warnings: Array<string>, };

export type Difference = {
/**
 * As in `spec.template.spec.containers[web].image`.
 */
path: string,
/**
 * The most common first.
 */
variants: Array<Variant>, };

export type EventSummary = {
/**
 * The event's own name.
 */
id: string, warning: boolean, reason: string,
/**
 * These two are of the object that it is about.
 */
kind: string, name: string, message: string, count: number, last: string, };

export type Fleets = {
/**
 * The named fleets that the user may choose.
 */
fleets: Array<string>, };

/**
 * Holds none of the object's data, which might be a Secret's.
 */
export type FoundObject = { cluster: string, type: string, kind: string, namespace: string, name: string, matched: Array<MatchedValue>,
/**
 * Set if the object is a last known one.
 */
lastSeen?: string, health: Health, reason: string, };

export type FoundObjects = { objects: Array<FoundObject>, total: number,
/**
 * The types that were read.
 */
types: Array<string>, coverage: Coverage, };

export type Heading = {
/**
 * Its name, made unique: a CRD may name a column as one of ours is named.
 */
id: string, name: string, description: string, isDate: boolean, isWide: boolean,
/**
 * Of its cell in each row.
 */
index: number, };

export type Health = "Healthy" | "Progressing" | "Suspended" | "Degraded" | "Unknown" | "Absent";

export type HistoryState = { "on": { types: Array<RecordedType>, problem: string | null, } } | "off" | "notInContext";

/**
 * What one cluster has.
 */
export type InCluster = { drifted: boolean, hasCopy: boolean, pods: Array<PodSummary>,
/**
 * The newest first.
 */
events: Array<EventSummary>,
/**
 * With those that were left out.
 */
eventCount: number, health: Health, reason: string, readiness: Readiness | null, images: Array<string>, };

export type InNamespace = {
/**
 * Empty for all.
 */
namespace: string, };

/**
 * A question, and the clusters and the moment that it is about. What is empty leaves out nothing.
 */
export type Inquiry = { question: Question, fleet: string, cluster: string, clusterLabels: string,
/**
 * A past moment, with its zone.
 */
at: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type LogQuestion = { namespace: string,
/**
 * As the fleet view has it.
 */
pod: string, container: string,
/**
 * Of the run before its last restart.
 */
previous: boolean, lines: number, };

export type LogSummary = { hasEarlier: boolean, };

export type Manifest = { yaml: string,
/**
 * Set if the cluster does not answer. The YAML is then the fleet view's last known copy.
 */
lastSeen: string | null, hasHealth: boolean, health: Health, reason: string, };

export type MatchedValue = {
/**
 * `name`, `image`, `ip` or `host`.
 */
key: string, value: string, };

export type MatrixSummary = {
/**
 * The rows name clusters by their index in its `selected`.
 */
coverage: Coverage,
/**
 * The types that were read.
 */
types: { [key in string]: WorkloadType }, };

export type ObjectName = { type: string, namespace: string, name: string, };

export type Period = {
/**
 * `None` before the record begins.
 */
from: string | null,
/**
 * `None` if it has not ended.
 */
to: string | null, };

export type PodSummary = { name: string,
/**
 * The first is the one whose log is most likely wanted.
 */
containers: Array<Container>, health: Health, reason: string, readiness: Readiness | null, images: Array<string>, };

export type Problem = {
/**
 * An HTTP status.
 */
code: number, message: string, };

export type Question = { "topic": "Application", "parameters": ObjectName } | { "topic": "Capacity", "parameters": null } | { "topic": "Changes", "parameters": ChangesQuestion } | { "topic": "Clusters", "parameters": null } | { "topic": "History", "parameters": null } | { "topic": "Log", "parameters": LogQuestion } | { "topic": "Manifest", "parameters": ObjectName } | { "topic": "OwnNamespaces", "parameters": null } | { "topic": "Problems", "parameters": InNamespace } | { "topic": "Search", "parameters": SearchQuestion } | { "topic": "Table", "parameters": TableQuestion } | { "topic": "Types", "parameters": null } | { "topic": "Workloads", "parameters": InNamespace };

export type Readiness = { ready: number, desired: number, };

export type RecordedType = {
/**
 * As in `deployments.apps`.
 */
name: string, since: string | null, };

export type RelatedObject = { type: string, name: string, };

export type ResourceType = { group: string, version: string, plural: string, kind: string, namespaced: boolean, };

export type SearchQuestion = { text: string, namespace: string, };

/**
 * The gaps of one cluster's types that have one cause.
 */
export type SharedGap = { types: Array<string>, cluster: string, cause: string,
/**
 * Whether the member was not ready. Any other gap says nothing of the member.
 */
outage: boolean,
/**
 * `None` before the record begins.
 */
from: string | null,
/**
 * `None` if it has not ended.
 */
to: string | null, };

/**
 * What some clusters' copies have in common.
 */
export type SharedState = { drifted: boolean,
/**
 * Indexes into the matrix's clusters.
 */
clusters: Array<number>, health: Health, reason: string, readiness: Readiness | null, images: Array<string>, };

export type State = { health: Health, reason: string, readiness: Readiness | null, images: Array<string>, };

export type TableQuestion = { type: string, namespace: string, labels: string,
/**
 * A field selector.
 */
query: string, };

export type TableRow = {
/**
 * These three are empty in the rows of a count.
 */
cluster: string, namespace: string, name: string, created: string,
/**
 * Cells that tell elapsed time do so as of this.
 */
received: string,
/**
 * Grows in the order in which the server sent the rows.
 */
position: number, cells: Array<string>, };

export type TableSummary = { type: ResourceType,
/**
 * In the order in which they are shown.
 */
columns: Array<Heading>, coverage: Coverage, };

export type Update = {
/**
 * The page's number for the question.
 */
id: number,
/**
 * Null if it has not changed.
 */
summary: unknown,
/**
 * A row that is null has been removed.
 */
rows: Record<string, unknown>,
/**
 * It takes the place of any earlier answer.
 */
isWhole: boolean,
/**
 * When the answer was last known to be current. Null while it is being kept so.
 */
readAt: string | null,
/**
 * Why there is no newer answer.
 */
problem: Problem | null, };

export type Variant = {
/**
 * Null where the field is not set.
 */
value: JsonValue, clusters: Array<string>,
/**
 * False for a value that more clusters have than any other, or might have if all had answered.
 */
drifted: boolean, };

export type WorkloadRow = { type: string, namespace: string, name: string,
/**
 * True also if an outage leaves open which of the copies has drifted.
 */
differs: boolean,
/**
 * Clusters with no copy are in none of them.
 */
states: Array<SharedState>, };

export type WorkloadType = { kind: string,
/**
 * It has no `selected` of its own.
 */
coverage: Coverage, };
