version: 1
clusters:
  main: { context: my-cluster }
render:
  gitRemotes: ['file:///*']
  sops: [{ namespaces: [shop, shop-staging], ageKeyFile: age.key }]
verify:
  endpoints: ['http://127.0.0.1:9090']
