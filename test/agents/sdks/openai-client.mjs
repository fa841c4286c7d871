import { setDefaultOpenAIClient, setTracingDisabled } from "@openai/agents";
import OpenAI from "openai";
import { MODEL_PORT } from "../harness/setups.ts";

setTracingDisabled(true);
setDefaultOpenAIClient(new OpenAI({ baseURL: `http://127.0.0.1:${MODEL_PORT}/v1`, fetch: fetchResponse }));

/** The scripted model always streams, and omits `output` from its last event. */
async function fetchResponse(url, init) {
  const text = await (await fetch(url, init)).text();
  const [, { item }, completed] = text.match(/(?<=^data: ).*/gm).map((line) => JSON.parse(line));
  completed.response.output = [{ status: "completed", ...item }];
  return JSON.parse(init.body).stream
    ? new Response(`data: ${JSON.stringify(completed)}\n\n`)
    : Response.json(completed.response);
}
