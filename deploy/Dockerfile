# Build from the repository's root: docker build -f deploy/Dockerfile -t carded .
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /carded ./cmd/carded

# PostgreSQL's programs serve the private database, and backup and restore. The
# major version is fixed, since it must be the one that wrote the data.
FROM debian:trixie-slim
RUN mkdir -p /etc/postgresql-common/createcluster.d \
 && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/carded.conf \
 && apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl postgresql-17 \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 carded \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/carded --shell /usr/sbin/nologin carded \
 && install -d -o carded -g carded -m 0700 /var/lib/carded
COPY --from=build /carded /usr/local/bin/carded
USER 10001:10001
ENV CARDED_DATA_DIR=/var/lib/carded CARDED_LISTEN=0.0.0.0:8420
VOLUME /var/lib/carded
EXPOSE 8420
ENTRYPOINT ["carded"]
CMD ["serve"]
