import Type from "typebox";

const { Optional } = Type;

const HOST_PATTERN = "(\\*\\.)?[\\w-]+(\\.[\\w-]+)*(:\\d{1,5})?";

export const WebSearchSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    searxng_url: Optional(
      Type.String({ pattern: "^https?://[^/]", description: "A SearXNG instance. Default: the provider searches." }),
    ),
    model: Optional(
      Type.String({
        pattern: "^(openai|anthropic)/.",
        description: "`openai/NAME` or `anthropic/NAME`, which searches. Default: the session's.",
      }),
    ),
    allow: Optional(
      Type.Array(Type.String({ pattern: `^(\\*|${HOST_PATTERN})$` }), {
        description:
          "Hosts that WebFetch reads without approval: `NAME` or `*.DOMAIN` with an optional `:PORT`, or `*`.",
      }),
    ),
    allow_private: Optional(
      Type.Array(Type.String({ pattern: `^${HOST_PATTERN}$` }), {
        description: "Hosts that may have a local or private address: `NAME` or `*.DOMAIN` with an optional `:PORT`.",
      }),
    ),
    search_timeout: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 300, description: "In seconds." })),
    fetch_timeout: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 300, description: "In seconds." })),
  },
  { additionalProperties: false, description: "The table `[extensions.web-search]`." },
);

const OptionalText = Optional(Type.Union([Type.String(), Type.Null()]));

export const SearxngResponse = Type.Object({
  results: Type.Array(Type.Object({ url: OptionalText, title: OptionalText, content: OptionalText })),
  unresponsive_engines: Optional(Type.Array(Type.Array(Type.Unknown()))),
});
