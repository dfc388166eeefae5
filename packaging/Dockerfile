# Build it from the repository's root: docker build -f packaging/Dockerfile -t consign .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# A new volume takes the owner of the directory that it is mounted on.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 -m 0750 /data /data/inbox /data/outbox
COPY --from=build /src/target/release/consign /usr/local/bin/consign
USER 10001:10001
WORKDIR /data
# A published port cannot reach the container's own loopback.
ENV CONSIGN_DATA=/data CONSIGN_FIRST_API_LISTEN=0.0.0.0:4081
VOLUME /data
EXPOSE 4080 4081
ENTRYPOINT ["consign"]
CMD ["serve"]
