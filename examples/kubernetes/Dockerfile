# From the top of the checkout:
#   docker build -f examples/kubernetes/Dockerfile -t kafka-pipekit:0.1.0 .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN make build

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/kafka-* /usr/bin/
USER 65534:65534
ENTRYPOINT ["/usr/bin/kafka-retention-toggle"]
