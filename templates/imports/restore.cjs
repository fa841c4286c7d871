// Loaded after preload.cjs, which deletes NODE_OPTIONS, so that child processes load the import rules too.
process.env.NODE_OPTIONS ??= `--require="${__dirname}/rules.cjs"`;
delete require.cache[__filename];
