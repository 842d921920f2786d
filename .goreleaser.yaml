# yaml-language-server: $schema=https://goreleaser.com/static/schema.json
# `make dist` builds all of this, and `make release` also publishes it. They set PLATFORMS and REGISTRY.
version: 2
project_name: trino-rollout

before:
  hooks:
    - development/tools/release.sh chart {{ .Version }}

# One for each platform, since only a whole build can be skipped.
builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    main: ./cmd/trino-rollout
    env: [CGO_ENABLED=0]
    ldflags: [-s, -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - development/tools/release.sh binary {{ .Version }} {{ .Os }} {{ .Arch }} "{{ .Path }}"
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
  - <<: *build
    id: darwin-amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
  - <<: *build
    id: darwin-arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'

archives:
  - files: [LICENSE]

checksum:
  name_template: SHA256SUMS

# The manifest lands in dist/krew, for a pull request to a plugin index.
krews:
  - repository: {name: krew-index}
    skip_upload: true
    homepage: https://github.com/trino-rollout/trino-rollout
    short_description: See and steer safe restarts of Trino clusters
    description: Shows and steers the trino-rollout daemon, which restarts Trino clusters without failing a query.

release:
  github: {owner: trino-rollout, name: trino-rollout}
  extra_files:
    - glob: bin/chart/*.tgz

# Naming only the checksum has it run once.
publishers:
  - name: the image and the chart
    ids: [none]
    checksum: true
    env: ["REGISTRY={{ .Env.REGISTRY }}"]
    cmd: development/tools/release.sh push {{ .Version }}
