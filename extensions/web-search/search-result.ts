import type { Usage } from "../api/index.ts";

export interface SearchResult {
  /** A model's summary of `sources`. Empty for SearXNG. */
  answer: string;
  sources: Source[];
  /** Set if the service responded, but could not search. */
  failure?: string | undefined;
  usage?: Usage | undefined;
}

export interface Source {
  url: string;
  title: string;
  excerpt: string;
}
