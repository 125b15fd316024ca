# shellcheck shell=bash
# Real producers of Firefox profiles and of OpenTelemetry's protocol buffers.
if [ ! -x "$TOOLS/producers/bin/samply" ]; then
    micromamba create -y -q -p "$TOOLS/producers" -c conda-forge samply python=3.12 \
        opentelemetry-sdk opentelemetry-exporter-otlp-proto-common </dev/null
fi
export TRACETUI_PRODUCERS=$TOOLS/producers/bin
