import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { createTestEnvironment } from "./environment.ts";

/** Starts an npm registry and a Python package index on loopback. `env` configures npm and uv to use them. */
export async function startPackageRegistry(responseHeaders = {}) {
  const fixture = createTestEnvironment();
  const responsesByPath = new Map();
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push({ url, authorization: headers.authorization });
    const [type, body] = responsesByPath.get(url) ?? ["application/json", "{}"];
    response.writeHead(responsesByPath.has(url) ? 200 : 404, { "content-type": type, ...responseHeaders }).end(body);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;

  async function publishArchive(file, files, [program, ...args]) {
    fixture.write(Object.fromEntries(Object.entries(files).map(([name, content]) => [`${file}.d/${name}`, content])));
    const topLevelNames = new Set(Object.keys(files).map((name) => name.split("/")[0]));
    await execa(program, [...args, fixture.path(file), ...topLevelNames], { cwd: fixture.path(`${file}.d`) });
    const bytes = readFileSync(fixture.path(file));
    responsesByPath.set(`/${file}`, ["application/octet-stream", bytes]);
    return bytes;
  }

  return {
    url,
    requests,
    env: { npm_config_registry: url, UV_DEFAULT_INDEX: `${url}/simple` },
    /** Publishes an npm package whose executable, also called `name`, is the shell script `script`. */
    async publishNpmPackage(name, version, script, fields = {}) {
      const manifest = { name, version, bin: { [name]: "main.sh" }, ...fields };
      const file = `${name}-${version}.tgz`;
      const files = { "package/package.json": manifest, "package/main.sh": `#!/bin/sh\n${script}\n` };
      const bytes = await publishArchive(file, files, ["tar", "czf"]);
      const dist = { tarball: `${url}/${file}`, shasum: createHash("sha1").update(bytes).digest("hex") };
      const packument = { name, "dist-tags": { latest: version }, versions: { [version]: { ...manifest, dist } } };
      responsesByPath.set(`/${name}`, ["application/json", JSON.stringify(packument)]);
    },
    /** Publishes a wheel with one module, `code`, whose `main` function is the console script `name`. */
    async publishWheel(name, version, code) {
      const distInfoDirectory = `${name}-${version}.dist-info`;
      const file = `${name}-${version}-py3-none-any.whl`;
      const files = {
        [`${name}.py`]: code,
        [`${distInfoDirectory}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
        [`${distInfoDirectory}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        [`${distInfoDirectory}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
        [`${distInfoDirectory}/RECORD`]: "",
      };
      await publishArchive(file, files, ["python3", "-m", "zipfile", "-c"]);
      responsesByPath.set(`/simple/${name}/`, ["text/html", `<a href="/${file}">${file}</a>`]);
    },
  };
}
