# The scripted model, for the cluster tests.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked --package ax-e2e --bin scripted-model \
 && install -D -t /out target/release/scripted-model

FROM debian:bookworm-slim
COPY --from=build /out/scripted-model /usr/local/bin/
USER 1000:1000
CMD ["scripted-model", "0.0.0.0:8000"]
