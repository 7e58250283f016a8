// What the page reads. Kubernetes and kubefan define the first group; src/insight and src/survey the second.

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
  spec?: { source?: string; server?: string; access?: string };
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

export interface Verdict {
  health: Health;
  reason: string;
  ready?: number;
  desired?: number;
}

export interface Replica extends Verdict {
  cluster: string;
  name: string | null;
  images: string[];
  drifted: boolean;
}

export interface Difference {
  path: string;
  variants: { value: unknown; clusters: string[]; drifted: boolean }[];
}

export interface Spread {
  namespace: string;
  name: string;
  copies: Replica[];
  differences: Difference[];
}

/** What an answer lacks: members by name, with their causes, and anything else. */
export interface Gaps {
  missing: Record<string, string>;
  warnings: string[];
}

export interface Workload extends Spread {
  type: string;
  kind: string;
}

export interface Matrix extends Gaps {
  clusters: string[];
  workloads: Workload[];
}

export interface Happening {
  cluster: string;
  warning: boolean;
  reason: string;
  object: string;
  message: string;
  count: number;
  last: string;
}

export interface Application extends Gaps {
  spread: Spread;
  pods: Replica[] | null;
  events: Happening[] | null;
}

export interface Gauge {
  allocatable: number;
  requested: number;
  free: number;
}

export interface Capacity {
  nodes: number;
  schedulableNodes: number;
  cpuMillis: Gauge;
  memoryBytes: Gauge;
  pods: Gauge;
}

export interface FleetCapacity extends Gaps {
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

export interface Manifest extends Verdict {
  yaml: string;
  containers: string[];
}
