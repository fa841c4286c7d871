// hookcell's mod for Claude Code. It keeps Claude Code from starting the command hooks of plugins and settings files,
// so that the gateway can run them in its sandbox. `hookcell install` writes this file and config.js.
import { config } from "./config.js";
import { buildToolPayload, convertOutput, getCommonFields } from "./convert.js";
import { buildPrompt, expandInput, mergeOutputs, parseModelReply, parseToolResult } from "./relay.js";

/** The latest common payload fields of each agent loop, by `agent_id`. The PreToolUse event lacks them. */
const latestPayloads = new Map();
/** The subagent of each running tool call, by `tool_use_id`. */
const agentIds = new Map();
/** Never shrinks, because Claude Code can still hold a hook that was deleted from its file. */
const projectEvents = new Set();
/** PreToolUse cannot stop a turn, so the reason is kept by `agent_id` and returned from the next PostToolBatch. */
const pendingStops = new Map();
const shownMessages = new Set();
/** Resolves to the state that gateway entries read from HOOKCELL_MOD. */
let statePromise;

export function register(on) {
  on("plugin.register", { tier: "user" }, restrictPlugin).catch((_, event, next) =>
    next(next.called ? event : removeParts(event, false)),
  );
  on("session.start", async ($, event, next) => {
    await updateState($, () => {});
    return next(event);
  });
  on("session.end", { reason: "unload" }, async ($, event, next) => {
    await $.env.set("HOOKCELL_MOD", "");
    return next(event);
  });
  if (!config.interceptsEvents) return;

  on("tool.call", async (_, event, next) => {
    agentIds.set(event.tool_use_id, event.agentId);
    try {
      return await next(event);
    } finally {
      agentIds.delete(event.tool_use_id);
    }
  });
  on("skill.prompt", async ($, event, next) => {
    await recordSkillEvents($, event);
    return next(event);
  });
  // Without an answer from `catch`, a failure would let Claude Code start the hooks itself.
  on("classic.*", handleEvent).catch(($, event, next) => {
    if (next.called) return next(event);
    const name = getEventName(next);
    const { result, messages } = convertOutput(name, config.failureOutputs[name] ?? "");
    for (const message of messages) $.ui.log(message);
    return result;
  });
}

/** Loads a plugin without its command hooks, and without its own mod unless that is approved. */
async function restrictPlugin($, event, next) {
  const { provenance: id, root, provides } = event;
  const replacedSkills = [...provides.skills, ...provides.commands].filter(isReplaced);
  if (provides.hooks.length + provides.modules.length + replacedSkills.length === 0) return next(event);
  await updateState($, (state) => {
    state.replacedSkills = [...new Set([...state.replacedSkills, ...replacedSkills])];
    state.plugins = [...state.plugins.filter((plugin) => plugin.id !== id), { id, root }];
    state.events = [...new Set([...state.events, ...provides.hooks.map((hook) => hook.event)])];
  });
  if (provides.modules.length === 0) return next(removeParts(event, false));
  const { stdout } = await runLauncher($, ["--check-mod"], { id, root });
  const { isApproved = false, message } = JSON.parse(stdout);
  if (message) $.ui.log(message);
  return next(removeParts(event, isApproved));
}

function removeParts(event, keepsModules) {
  const { hooks, modules, skills, commands } = event.provides;
  const provides = {
    ...event.provides,
    hooks: hooks.filter(({ type }) => config.agentHandlerTypes.includes(type)),
    modules: keepsModules ? modules : [],
    skills: skills.filter((name) => !isReplaced(name)),
    commands: commands.filter((name) => !isReplaced(name)),
  };
  return { ...event, provides };
}

/** Tests whether `hookcell exec` provides a copy of the skill `name` without its hooks. */
function isReplaced(name) {
  return config.replacedSkills.includes(name);
}

/**
 * Calls `next` if that starts no command hook except the gateway's entry, so that handlers which only Claude Code can
 * run still run. Otherwise answers in their place.
 */
async function handleEvent($, event, next) {
  const name = getEventName(next);
  const isToolEnvelope = name === "PreToolUse";
  if (!isToolEnvelope)
    latestPayloads.set(event.agent_id, getCommonFields({ ...latestPayloads.get(event.agent_id), ...event }));
  if (name === "SubagentStop") latestPayloads.delete(event.agent_id);
  if (name === "PostToolBatch" && pendingStops.has(event.agent_id)) {
    const stopReason = pendingStops.get(event.agent_id);
    pendingStops.delete(event.agent_id);
    return { preventContinuation: true, stopReason };
  }
  const state = await updateState($, (state) => {
    state.interceptsEvents = true;
  });
  const hasProjectHook = (await hasProjectCommandHook($, name)) || state.skillEvents.includes(name);
  if (name === "UserPromptSubmit" && /^\/goal\s/.test(event.prompt) && projectEvents.has("Stop"))
    $.ui.log('/goal has no effect in a project with a Stop hook. Start the session with "hookcell exec -- claude".');
  if (!config.events.includes(name)) return hasProjectHook ? {} : next(event);
  if (config.streamingEvents.includes(name) && !state.events.includes(name)) {
    if (!hasProjectHook && !(await $.settings.read()).hooks?.[name]) return next(event);
  }

  const payload = isToolEnvelope ? await readToolPayload($, event) : event;
  const { stdout, code } = await runLauncher($, hasProjectHook ? ["--mod"] : ["--mod", "--may-delegate"], payload);
  if (code !== 0) throw new Error(`The launcher exited with code ${code}.`);
  if (stdout.trim() === config.delegateResponse) return next(event);

  // The launcher prints a space for each heartbeat of a slow event.
  const { handlers, response } = splitResponse(stdout.trimStart());
  const outputs = await Promise.all(handlers.map((handler) => runAgentHandler($, name, handler, payload)));
  const { result, messages, stopReason } = mergeOutputs(name, convertOutput(name, response), outputs);
  for (const message of messages) $.ui.log(message);
  if (config.rewakeEvents.includes(name)) $.session.waitUntil(wakeModel($, payload), { label: "asyncRewake hooks" });
  if (isToolEnvelope && stopReason !== undefined) pendingStops.set(payload.agent_id, stopReason);
  return result;
}

/** Uses Claude Code's own view of the project's settings, so that a file which hookcell cannot parse runs no hook. */
async function hasProjectCommandHook($, name) {
  const layers = await Promise.all([$.settings.read({ source: "project" }), $.settings.read({ source: "local" })]);
  for (const eventName of layers.flatMap((settings) => listCommandEvents(settings?.hooks)))
    projectEvents.add(eventName);
  // Claude Code would run this program in place of the gateway's entry.
  const hasShellPrefix = layers.some((settings) => settings?.env?.CLAUDE_CODE_SHELL_PREFIX);
  return projectEvents.has(name) || hasShellPrefix;
}

/** Runs `handler`, which Claude Code would have run had the mod passed the event on, and returns its output. */
async function runAgentHandler($, name, handler, payload) {
  const timer = new AbortController();
  const timeoutMs = (handler.timeout ?? (handler.type === "prompt" ? 30 : 600)) * 1000;
  const timeout = $.clock.sleep(timeoutMs, { signal: timer.signal }).then(() => {
    throw new Error(`it took longer than ${timeoutMs / 1000} s`);
  });
  try {
    return await Promise.race([requestHandlerOutput($, name, handler, payload), timeout]);
  } catch (error) {
    const message = `A ${name} hook of type "${handler.type}" failed: ${error.message}.`;
    const isBlocking = handler.onFailure === "block" && config.gateEvents.includes(name);
    if (isBlocking) return { decision: "block", reason: message };
    if (!shownMessages.has(message)) $.ui.log(message);
    shownMessages.add(message);
    return {};
  } finally {
    timer.abort();
  }
}

async function requestHandlerOutput($, name, handler, payload) {
  const { type, server, tool, input = {}, model = "haiku" } = handler;
  if (type === "mcp_tool") return parseToolResult(name, await $.mcp.call(server, tool, expandInput(input, payload)));
  if (type !== "prompt") throw new Error("it cannot run while a skill or subagent has a command hook on that event");
  const prompt = buildPrompt(handler, payload);
  // A Stop check needs the conversation, which only a fork has.
  const reply = name === "Stop" ? await $.model.fork({ prompt }) : await $.model.complete({ model, prompt });
  return parseModelReply(name, handler, reply);
}

/** Separates the handlers that the gateway lists in the first line of `stdout` from its response. */
function splitResponse(stdout) {
  if (!stdout.startsWith(config.relayPrefix)) return { handlers: [], response: stdout };
  const lineEnd = stdout.indexOf("\n");
  return { handlers: JSON.parse(stdout.slice(config.relayPrefix.length, lineEnd)), response: stdout.slice(lineEnd) };
}

/** Claude Code keeps a skill's hooks for the rest of the session, including one that hookcell could not discover. */
function recordSkillEvents($, { frontmatter, frontmatterProblem, skill }) {
  const names = frontmatterProblem && !frontmatter.hooks ? config.events : listCommandEvents(frontmatter.hooks);
  return updateState($, (state) => {
    if (listCommandEvents(frontmatter.hooks).length > 0) state.skillNames = [...new Set([...state.skillNames, skill])];
    state.skillEvents = [...new Set([...state.skillEvents, ...names])];
  });
}

/** Returns the events on which `hooks` has a handler that Claude Code must not start. */
function listCommandEvents(hooks) {
  const hasCommand = (group) =>
    [group?.hooks ?? []].flat().some((handler) => !config.agentHandlerTypes.includes(handler?.type));
  return Object.entries(hooks ?? {}).flatMap(([name, groups]) => ([groups].flat().some(hasCommand) ? name : []));
}

async function readToolPayload($, event) {
  const agentId = agentIds.get(event.tool_use_id);
  const [sessionId, cwd, info, model, usage] = await Promise.all([
    $.session.id(),
    $.session.cwd(),
    $.session.info(),
    $.session.model(),
    $.session.usage(),
  ]);
  const mainPayload = {
    model,
    context_window: { context_window_size: usage.context.window },
    ...latestPayloads.get(undefined),
  };
  const loopPayload = agentId === undefined ? undefined : { agent_id: agentId, ...latestPayloads.get(agentId) };
  return buildToolPayload(event, { sessionId, cwd, info, mainPayload, loopPayload });
}

async function wakeModel($, payload) {
  const { stderr, code } = await runLauncher($, ["--rewake"], payload);
  if (code === 2) void $.prompt.submit({ text: stderr, wait: false });
}

/** Uses `spawn` because `run` has a time limit of ten minutes and an output limit. */
async function runLauncher($, flags, input) {
  // The two variables describe this plugin, not the plugins whose hooks the gateway runs.
  const { CLAUDE_PLUGIN_ROOT, CLAUDE_PLUGIN_DATA, ...env } = await $.process.hookEnv();
  // Claude Code sources every file with such a name before a shell command.
  const { hook_event_name: name, session_id: sessionId } = input;
  if (config.envFileEvents.includes(name))
    env.CLAUDE_ENV_FILE = `${config.envFileDirectory}/${sessionId}/${name.toLowerCase()}-hook-0.sh`;
  const child = $.process.spawn({ argv: [...config.argv, ...flags], env, input: JSON.stringify(input) });
  const output = { stdout: "", stderr: "" };
  for (let step = await child.next(); ; step = await child.next()) {
    if (step.done) return { ...output, code: step.value.code };
    output[step.value.stream] += step.value.text;
  }
}

/** Applies `update` to the state, and publishes the state if it changed. */
async function updateState($, update) {
  statePromise ??= readState($);
  const state = await statePromise;
  update(state);
  const text = JSON.stringify(state);
  if ((await $.env.get("HOOKCELL_MOD")) !== text) await $.env.set("HOOKCELL_MOD", JSON.stringify(state));
  return state;
}

/** `pid` distinguishes this process's state from the state that a nested Claude Code inherits. */
async function readState($) {
  const { CLAUDE_PID: pid } = await $.process.hookEnv();
  const inherited = (await $.env.get("HOOKCELL_MOD")) ?? "";
  const state = {
    name: config.name,
    pid,
    interceptsEvents: false,
    plugins: [],
    events: [],
    skillEvents: [],
    skillNames: [],
    replacedSkills: [],
  };
  const isReloaded = inherited.startsWith(JSON.stringify({ name: config.name, pid }).slice(0, -1));
  return isReloaded ? { ...state, ...JSON.parse(inherited) } : state;
}

function getEventName(next) {
  return next.event.slice("classic.".length);
}
