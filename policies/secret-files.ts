import { compileGlobs, type Matcher } from "../system/glob.ts";

/**
 * How a file is masked. `secret` and `directory` are always hidden. `key` is hidden unless it has only public material, and `key-json` if
 * it has a credential field. The others are formats of config that tools need, which is shown without its credentials.
 */
export type SecretKind = "secret" | "directory" | "key" | "key-json" | "lines" | "git-config" | "xml" | "json" | "toml";

/** Globs for the last segments of a path. The first kind that matches applies. */
const SECRET_FILES: Readonly<Record<SecretKind, readonly string[]>> = {
  secret: [
    "{.env,.envrc,.dev.vars}{,[._~-]*}",
    "{*.env,.flaskenv,.Renviron,local.settings.json}",
    "{.netrc,_netrc,.pgpass,.my.cnf,.mylogin.cnf,.git-credentials,.pypirc,.htpasswd,.authinfo}",
    "id_{rsa,dsa,ecdsa,ed25519}{,[._-]*}",
    "{ssh_host_*_key,deploy_key,*.p8,*.p12,*.pfx,*.jks,*.keystore,*.ppk,*.kdbx,*.keytab}",
    "{secring.gpg,sops/age/keys.txt}",
    "{*.tfstate,*.tfstate.*,*.tfvars,*.tfvars.json,*.tfplan,.terraformrc,terraform.rc,credentials.tfrc.json}",
    "{.vault-token,.vault_pass*,.vault-pass*,secrets.{yml,yaml,json,toml}}",
    "{.aws/credentials,.s3cfg,.boto,rclone.conf,.databrickscfg}",
    "{application_default_credentials.json,gcloud/{credentials,access_tokens}.db}",
    "{credentials.json,.credentials.json,client_secret*.json,*{service[-_]account,serviceAccount,adminsdk}*.json}",
    ".azure/{accessTokens.json,msal_token_cache.*,service_principal_entries.*}",
    "{.kube/config,kubeconfig,kubeconfig.{yml,yaml},*.kubeconfig,.dockercfg,.dockerconfigjson}",
    "{.cargo/credentials{,.toml},.gem/credentials,gh/hosts.yml,huggingface/token}",
  ],
  directory: ["{.secrets,.gnupg/private-keys-v1.d,.aws/{sso,cli}/cache,gcloud/legacy_credentials}"],
  key: ["*.{pem,key}"],
  "key-json": ["{auth,key,sa,token,*[-_]key,*[-_]credentials,gcp*,gcloud*}.json"],
  lines: [
    "{.npmrc,npmrc,.yarnrc,yarnrc,.yarnrc.yml,bunfig.toml,.bunfig.toml,pip.conf,pip.ini,uv.toml,.condarc,condarc}",
    "{.gemrc,gemrc,.bundle/config,.cargo/config{,.toml},gradle.properties,.sentryclirc,sentry.properties,.aws/config}",
  ],
  "git-config": ["{config,config.worktree,.gitconfig,gitconfig,.gitmodules,.lfsconfig}"],
  xml: ["{.m2/settings.xml,.mvn/settings.xml,maven/settings.xml,[Nn]u[Gg]et.[Cc]onfig}"],
  json: ["{.docker/config.json,.mcp.json,{.cursor,.vscode,.roo}/mcp.json,opencode.json}"],
  toml: [],
};

const TEMPLATE_NAME = /(^|[._-])(example|sample|template|dist|tmpl|tpl)(\.\w+)?$|\.pub$|^truststore\./i;

/** The globs of every well-known file that may hold a secret, at any depth. */
export const SECRET_GLOBS: readonly string[] = Object.values(SECRET_FILES).flatMap(matchAtAnyDepth);

let kindPatterns: [SecretKind, Matcher][] | undefined;

/** Returns the kind of secret that a file at `path` holds by convention, or `undefined` if none. */
export function getSecretKind(path: string): SecretKind | undefined {
  if (TEMPLATE_NAME.test(path.slice(path.lastIndexOf("/") + 1))) return undefined;
  kindPatterns ??= (Object.keys(SECRET_FILES) as SecretKind[]).map((kind) => [
    kind,
    compileGlobs(matchAtAnyDepth(SECRET_FILES[kind])),
  ]);
  return kindPatterns.find(([, pattern]) => pattern.test(path))?.[0];
}

/** Returns whether `name` is a `.env` or `.envrc` variant other than a template. */
export function isEnvFile(name: string): boolean {
  return /^\.env(rc)?([._~-].*)?$/.test(name) && !TEMPLATE_NAME.test(name);
}

function matchAtAnyDepth(globs: readonly string[]): string[] {
  return globs.map((glob) => `**/${glob}`);
}
