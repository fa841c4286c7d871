import { getForbiddenGrants, type Policy, type PolicyLayer } from "./policy.ts";

export interface Origin {
  source: "default" | "managed" | "user";
  file: string | null;
}

/** The effective policy as serializable data, with the origin of each value. Credentials are masked. */
export interface PolicyDescription {
  /** Policy files in the order in which they are applied. */
  files: Origin[];
  /** All single-valued settings. `value` is `null` for an unset setting. */
  settings: (Origin & { key: string; value: unknown })[];
  lists: {
    /** `implied` marks a grant that the file does not list, but that would bypass the file's restrictions. */
    forbid_grants: (Origin & { value: string; implied?: true })[];
    mask: (Origin & { value: string })[];
    plugins: (Origin & { value: string })[];
    allow: (Origin & { value: string; grants: string[] })[];
    require: (Origin & { value: string; agents?: string[] })[];
  };
  /** User settings that were ignored because they are less strict than the managed policy. */
  ignored: Policy["ignored"];
}

export function describePolicy({ settings, origins, layers, ignored }: Policy): PolicyDescription {
  const collectEntries = <Item>(getItems: (layer: PolicyLayer) => Item[] | undefined): (Item & Origin)[] =>
    layers.flatMap((layer) => getItems(layer)?.map((item) => ({ ...item, ...getOrigin(layer) })) ?? []);
  const allowEntries = collectEntries(({ file, content }) =>
    ignored.some((entry) => entry.file === file && entry.key === "allow")
      ? []
      : content.allow?.map(({ digest, grants = [] }) => ({ value: digest, grants })),
  );
  return {
    files: layers.map(getOrigin),
    settings: Object.entries(settings).map(([key, value]) => ({
      key,
      value: maskSettingCredentials(key, value) ?? null,
      ...getOrigin(origins[key]),
    })),
    lists: {
      forbid_grants: collectEntries((layer) =>
        getForbiddenGrants(layer).map((value) => ({
          value,
          ...(!layer.content.forbid_grants?.includes(value) && { implied: true as const }),
        })),
      ),
      mask: collectEntries(({ content }) => content.mask?.map((value) => ({ value }))),
      plugins: collectEntries(({ content }) => content.plugins?.map((value) => ({ value }))),
      // The last `allow` entry for a digest takes precedence.
      allow: [...new Map(allowEntries.map((entry) => [entry.value, entry])).values()],
      require: collectEntries(({ content }) =>
        content.require?.map(({ plugin, agents }) => ({ value: plugin, ...(agents && { agents }) })),
      ),
    },
    ignored,
  };
}

/** Masks the user name, password and query string of `url`. */
export function maskUrlCredentials(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//[masked]@").replace(/\?.*/s, "?[masked]");
}

/** Masks the credentials in `command` if `command` is a URL, as for a remote MCP server. */
export function maskCommand(command: string): string {
  return /^https?:\/\/[^\s;|`()<>]*$/.test(command) ? maskUrlCredentials(command) : command;
}

function getOrigin(layer: PolicyLayer | undefined): Origin {
  return { source: layer ? (layer.managed ? "managed" : "user") : "default", file: layer?.file ?? null };
}

function maskSettingCredentials(key: string, value: unknown): unknown {
  if (key === "log.otlp_endpoint" && typeof value === "string") return maskUrlCredentials(value);
  if (key === "log.otlp_headers" && value)
    return Object.fromEntries(Object.keys(value).map((name) => [name, "[masked]"]));
  return value;
}
