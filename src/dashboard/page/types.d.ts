// The JSON that the page reads. The types up to Status come from the Kubernetes and kubefan APIs, and the rest from
// src/workloads and src/inspect.

export interface Metadata {
  name: string;
  namespace?: string;
  creationTimestamp?: string;
  resourceVersion?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface Cluster {
  metadata: Metadata;
  /** Added by the page's server. */
  aliases?: string[] | null;
  spec?: { source?: string; server?: string; access?: string };
  /** Null for a context's one member, if the user may not read its `Cluster`. */
  status: {
    version?: string | null;
    orphanedGroups?: string[] | null;
    ready: boolean;
    cause: string | null;
  } | null;
}

export interface Column {
  name: string;
  type?: string;
  description?: string;
  priority?: number;
}

export interface Outcome {
  clusters: { name: string; reason: string; message?: string; lastSeen?: string }[];
}

export interface Table {
  outcome?: Outcome;
  metadata: { resourceVersion?: string; continue?: string; annotations?: Record<string, string> };
  columnDefinitions?: Column[] | null;
  rows?: { cells?: unknown[]; object?: { metadata?: Metadata } }[] | null;
}

export interface Status {
  kind: "Status";
  code: number;
  message: string;
}

export type Health = "Healthy" | "Progressing" | "Suspended" | "Degraded" | "Unknown" | "Absent";

export interface HealthStatus {
  health: Health;
  reason: string;
  ready?: number;
  desired?: number;
}

export interface ObjectCopy extends HealthStatus {
  cluster: string;
  name: string | null;
  images: string[];
  drifted: boolean;
}

export interface Difference {
  path: string;
  variants: { value: unknown; clusters: string[]; drifted: boolean }[];
}

export interface Distribution {
  namespace: string;
  name: string;
  copies: ObjectCopy[];
  differences: Difference[];
}

/** What a partial response leaves out: the missing clusters with their causes, and other warnings. */
export interface Omissions {
  missing: Record<string, string>;
  /** The missing clusters whose old objects are shown, each with when it was last seen. */
  lastKnown?: Record<string, string>;
  warnings: string[];
  /** The clusters that the request was for. If absent, all that the address chooses. */
  selected?: string[];
}

/** What some clusters' copies of a workload have in common. */
export interface SharedState extends HealthStatus {
  images: string[];
  drifted: boolean;
  /** Indexes into the header's clusters. */
  clusters: number[];
  /** Added by the page, for the copies of a cluster that does not answer. */
  lastKnown?: { health: Health; time: string | null };
  /** Added by the page: these clusters do not answer, and no copy of theirs is known. */
  isOutage?: boolean;
}

export interface MatrixRow {
  type: string;
  namespace: string;
  name: string;
  differs: boolean;
  states: SharedState[];
}

export interface MatrixHeader extends Omissions {
  clusters: string[];
  types: Record<string, Omissions & { kind: string }>;
}

export type MatrixUpdate = (MatrixHeader | { clusters?: undefined }) & { workloads: MatrixRow[]; removed: string[] };

export interface FoundObject extends HealthStatus {
  cluster: string;
  type: string;
  kind: string;
  namespace: string;
  name: string;
  matched: { key: string; value: string }[];
  lastSeen?: string;
}

export interface Found extends Omissions {
  objects: FoundObject[];
  total: number;
  failed: Record<string, string>;
}

export interface Container {
  name: string;
  restarted: boolean;
  ready: boolean;
}

export interface PodSummary extends ObjectCopy {
  containers: Container[];
}

export interface EventSummary {
  cluster: string;
  warning: boolean;
  reason: string;
  object: string;
  message: string;
  count: number;
  last: string;
}

export interface Application extends Omissions {
  distribution: Distribution;
  pods: PodSummary[] | null;
  events: EventSummary[] | null;
}

export interface Allocation {
  allocatable: number;
  requested: number;
  free: number;
}

export interface Capacity {
  nodes: number;
  schedulableNodes: number;
  cpuMillis: Allocation;
  memoryBytes: Allocation;
  pods: Allocation;
}

export interface FleetCapacity extends Omissions {
  clusters: Record<string, Capacity>;
  total: Capacity;
}

export interface ResourceType {
  group: string;
  version: string;
  plural: string;
  kind: string;
  namespaced: boolean;
}

export interface Manifest extends HealthStatus {
  yaml: string;
  containers: Container[];
  lastSeen: string | null;
}
