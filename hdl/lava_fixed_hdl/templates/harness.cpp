// Runs the AXI4-Stream top at full speed, as Verilator or CXXRTL compiled it.
// Standard input holds samples. Standard output gets their results as 64-bit words and then, unless
// SPIKE_BYTES is 0, that many bytes for each beat of spikes.
// Arguments: FEATURES WORDS PATIENCE SPIKE_BYTES
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#ifdef CXXRTL
#include "design.cpp"
using Design = cxxrtl_design::p_lava__fixed__axi;
{% for port in ports %}
#define PORT_{{ port }} design.p_{{ port | replace("_", "__") }}
{% endfor %}
#define GET(port) bits(PORT_##port)
#define SET(port, to) PORT_##port.data[0] = (to)
#define ADDRESS(port) now(PORT_##port).data
#define SETTLE() design.step()
template <size_t N> static cxxrtl::value<N> &now(cxxrtl::value<N> &port) { return port; }
template <size_t N> static cxxrtl::value<N> &now(cxxrtl::wire<N> &port) { return port.curr; }
template <class Port> static uint64_t bits(Port &port) { return now(port).template get<uint64_t>(); }
#else
#include "Vtop.h"
using Design = Vtop;
#define GET(port) design.port
#define SET(port, to) design.port = (to)
#define ADDRESS(port) &design.port
#define SETTLE() design.eval()
#endif

int main(int, char **arguments) {
  const size_t features = atol(arguments[1]), words = atol(arguments[2]);
  const size_t patience = atol(arguments[3]), spike_bytes = atol(arguments[4]);
  std::vector<uint8_t> inputs, spikes;
  std::vector<uint64_t> results;
  for (int byte; (byte = getchar()) != EOF;) inputs.push_back(byte);
  const size_t samples = inputs.size() / features;

  static Design design;
  SET(m_axis_tready, 1);
  for (size_t cycle = 0, sent = 0, waited = 0; results.size() < samples * words; cycle++) {
    const bool sending = cycle > 0 && sent < inputs.size();
    SET(aclk, 0);
    SET(aresetn, cycle > 0);
    SET(s_axis_tvalid, sending);
    SET(s_axis_tdata, sending ? inputs[sent] : 0);
    SET(s_axis_tlast, sent % features == features - 1);
    SETTLE();
    sent += sending && GET(s_axis_tready);
    if (GET(m_axis_tvalid)) results.push_back(GET(m_axis_tdata)), waited = 0;
    if (spike_bytes && GET(spikes_valid)) {
      auto first = reinterpret_cast<const uint8_t *>(ADDRESS(spikes));
      spikes.insert(spikes.end(), first, first + spike_bytes);
    }
    if (++waited > patience) return fputs("error: the design gave no result\n", stderr), 1;
    SET(aclk, 1);
    SETTLE();
  }
  fwrite(results.data(), sizeof results[0], results.size(), stdout);
  fwrite(spikes.data(), 1, spikes.size(), stdout);
}
