# From the root of the repository:
#   docker build -f docker/Dockerfile -t freshet .
#   docker build -f docker/Dockerfile -t freshet:cuda --build-arg FORM=cuda .
# tools/check-package runs the RUN lines of the stages `build` and `image` without a container engine.
ARG FORM=cpu

FROM debian:12-slim AS cpu-tools
FROM debian:12-slim AS cpu-base

FROM nvidia/cuda:13.0.0-devel-ubuntu24.04 AS cuda-tools
# The CUDA runtime is linked in. This base is for its variables, which ask the engine for the host's driver.
FROM nvidia/cuda:13.0.0-base-ubuntu24.04 AS cuda-base

FROM ${FORM}-tools AS build
WORKDIR /src
COPY tools/install-deps tools/
RUN tools/install-deps --package
COPY . .
RUN cmake -B build -G Ninja -DFRESHET_ALL_CARDS=ON --no-warn-unused-cli \
 && cmake --build build --target package --parallel "$(nproc)"

FROM ${FORM}-base AS image
COPY --from=build /src/build/freshet_*.deb /tmp/
# The package would pick any free user ID, and volumes need to know theirs.
RUN groupadd --gid 7441 freshet \
 && useradd --uid 7441 --gid 7441 --home-dir /var/lib/freshet --shell /usr/sbin/nologin freshet \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/freshet_*.deb \
 && rm -rf /tmp/freshet_*.deb /var/lib/apt/lists/*
ENV FRESHET_STATE_DIR=/var/lib/freshet FRESHET_DOWNLOAD_DIR=/srv/freshet
USER 7441:7441
WORKDIR /srv/freshet
VOLUME ["/var/lib/freshet", "/srv/freshet"]
EXPOSE 7441
ENTRYPOINT ["freshet"]
CMD ["daemon"]
