import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";

const LAZY_REQUIRE = /(?<=createRequire\(import\.meta\.url\)\(")[^"]+(?="\))/g;

/**
 * Builds the packages that load on demand into `dist/vendor`. The command line and the library share these files, which
 * are a tenth of the size of the published packages.
 */
export class VendorBundle {
  readonly #specifiers = new Set<string>();
  readonly #excludedPackages: readonly string[];

  constructor(excludedPackages: readonly string[]) {
    this.#excludedPackages = excludedPackages;
  }

  /** Redirects the source's imports of other packages than `excludedPackages`, and records them for `write`. */
  readonly plugin: Plugin = {
    name: "vendor",
    setup: ({ onResolve, onLoad }) => {
      onResolve({ filter: /^[@\w]/ }, ({ path, importer }) =>
        importer.includes("/node_modules/") || !this.#isVendored(path)
          ? undefined
          : { path: this.addSpecifier(path), external: true },
      );
      // esbuild does not recognize a call of `createRequire` as an import.
      onLoad({ filter: /\.ts$/ }, ({ path }) => ({
        contents: readFileSync(path, "utf8").replace(LAZY_REQUIRE, (specifier) =>
          this.#isVendored(specifier) ? this.addSpecifier(specifier) : specifier,
        ),
        loader: "ts",
      }));
    },
  };

  async write(options: BuildOptions): Promise<Metafile> {
    const { metafile } = await build({
      ...options,
      entryPoints: [...this.#specifiers].sort().map((name) => ({ in: `entry:${name}`, out: getFileName(name) })),
      outdir: "dist/vendor",
      minifyWhitespace: true,
      lineLimit: 500,
      metafile: true,
      plugins: [namedExports, noOptionalImports],
    });
    return metafile;
  }

  #isVendored(specifier: string): boolean {
    return !isBuiltin(specifier) && !this.#excludedPackages.some((name) => `${specifier}/`.startsWith(`${name}/`));
  }

  /** Returns the path of the file for `specifier`, relative to `dist`. */
  addSpecifier(specifier: string): string {
    this.#specifiers.add(specifier);
    return `./vendor/${getFileName(specifier)}.js`;
  }
}

const getFileName = (specifier: string): string => specifier.replace("@", "").replaceAll("/", "-");

/** Lists each export by name, because esbuild gives a CommonJS entry point only a default export. */
const namedExports: Plugin = {
  name: "named-exports",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^entry:/ }, ({ path }) => ({ path: path.slice("entry:".length), namespace: "entry" }));
    onLoad({ filter: /./, namespace: "entry" }, async ({ path }) => {
      const names = Object.keys(await import(path)).filter((name) => !/^(default|__esModule|module\.)/.test(name));
      return { contents: `export { ${names.join(", ")} } from "${path}";`, resolveDir: "." };
    });
  },
};

/**
 * fdir looks for picomatch at run time, for a method that tinyglobby does not call. That lookup could load a package
 * from any ancestor directory or from HOME.
 */
const noOptionalImports: Plugin = {
  name: "no-optional-imports",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\/node_modules\/fdir\// }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/\w*require(\.resolve)?\("picomatch"\)/g, "null"),
    })),
};
