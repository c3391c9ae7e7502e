FROM python:3.11.13-slim-bookworm AS build
# For a GPU, TORCH=cu130 and EXTRAS=[gpu]. The wheels bring CUDA's libraries with them.
ARG TORCH=cpu
ARG EXTRAS=
RUN pip install --no-cache-dir uv==0.14.0
COPY . /source
WORKDIR /source
RUN --mount=type=cache,target=/root/.cache/uv uv venv /opt/leafscout \
    && uv pip install --python /opt/leafscout --link-mode copy --compile-bytecode \
        --torch-backend "$TORCH" --constraints constraints.txt ".$EXTRAS"

FROM python:3.11.13-slim-bookworm
RUN useradd --create-home --uid 10001 leafscout \
    && install --directory --owner leafscout /home/leafscout/.cache
COPY --from=build /opt/leafscout /opt/leafscout
ENV PATH=/opt/leafscout/bin:$PATH
USER leafscout
WORKDIR /home/leafscout
ENTRYPOINT ["leafscout"]
