version: "2"
run:
  build-tags: [e2e, bench]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
