// The fit that is on show: its name goes into downloads, and its clusters' names beside them.

export const subject = {};

export function setSubject({ name = null, cluster_names = null } = {}) {
  Object.assign(subject, { name, cluster_names });
}

export const clusterName = (cluster) => subject.cluster_names?.[cluster] ?? null;

export const clusterTitle = (cluster) =>
  clusterName(cluster) ? `${cluster} (${clusterName(cluster)})` : String(cluster);

/** The rows of a table that has a `cluster` or a `label`, with a last column for their names. */
export function withNames([header, ...rows]) {
  const column = header.findIndex((heading) => heading === "cluster" || heading === "label");
  if (!subject.cluster_names || column < 0) return [header, ...rows];
  return [[...header, "name"], ...rows.map((row) => [...row, clusterName(row[column])])];
}
