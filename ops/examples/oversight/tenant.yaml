# The story fills in the two URLs.
tenants:
  acme:
    budget: {month: "10.00"}
    routes:
      openai: {url: "http://provider.invalid/v1", api: openai, secret: OPENAI_KEY}
      tracker: {url: "http://tracker.invalid"}
    rules:
      - {name: comments, effect: permit, route: tracker, methods: [POST], path: "/issues/*/comments"}
      - {name: deletions, effect: approve, route: tracker, methods: [DELETE], path: "/issues/*"}
      - {name: no-admin, effect: forbid, route: tracker, path: "/admin/**"}
