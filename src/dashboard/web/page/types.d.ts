// The JSON that the page reads. The types up to Status come from the Kubernetes and kubefan APIs, and the rest from
// src/workloads and src/dashboard/questions.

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
  aliases?: string[];
  spec?: { source?: string; server?: string; access?: string };
  /** Absent if the user may not read the `Cluster`. */
  status?: {
    version?: string;
    orphanedGroups?: string[];
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
  };
}

export interface Column {
  name: string;
  description?: string;
  priority?: number;
}

export interface Table {
  metadata: { resourceVersion?: string; continue?: string };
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
  warnings: string[];
}

export interface Workload extends Distribution {
  type: string;
  kind: string;
}

export interface Matrix extends Omissions {
  clusters: string[];
  workloads: Workload[];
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
  pods: ObjectCopy[] | null;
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
  containers: string[];
}
