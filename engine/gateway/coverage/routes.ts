import type { Agent } from "../../../schemas/dialects.ts";
import { openAdoptionRoute } from "./adoption-route.ts";
import { openClaudeRoute } from "./claude-route.ts";
import { openNativeRoute } from "./native-route.ts";
import type { Route, RouteContext } from "./route.ts";

const ROUTES: Readonly<Partial<Record<Agent, (context: RouteContext) => Route>>> = {
  claude: openClaudeRoute,
  codex: openAdoptionRoute,
  gemini: openAdoptionRoute,
};

export function openRoute(context: RouteContext): Route {
  return (ROUTES[context.agent] ?? openNativeRoute)(context);
}
