# `make image` and `make dist` fill dist/ and build this. The binary carries its own time zone database.
FROM scratch
ARG TARGETARCH
COPY dist/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY dist/trino-rollout-linux-${TARGETARCH} /trino-rollout
COPY LICENSE /LICENSE
USER 65532:65532
EXPOSE 8001 8443
ENTRYPOINT ["/trino-rollout"]
