// Writes timelines in Chrome's Trace Event Format, which Perfetto opens.
#pragma once

#include "harness/formats/output.hpp"
#include "harness/json.hpp"
#include "kernels/runtime/trace_recorder.hpp"

namespace warpmark {

WARPMARK_JSON_FIELDS(TraceEvent, name, kind, begin, end, stream, amount, detail)
WARPMARK_JSON_FIELDS(Trace, events, notes)

class TraceFile {
 public:
  /// Throws an `InputError` at once if the place cannot be written. `sources` are never replaced.
  TraceFile(const std::filesystem::path& path, std::vector<std::filesystem::path> sources);

  /// Each timeline shows as a process, with a track for the host and one for each stream.
  void add(std::string name, Trace trace);
  /// Says what the file lacks. A note is kept once.
  void note(const std::string& text);
  /// Also prints the notes on standard error.
  void commit();

 private:
  struct Timeline {
    std::string name;
    std::vector<TraceEvent> events;
    std::int64_t anchor = 0;
  };

  void write_timeline(const Timeline& timeline, std::int64_t origin);
  void write_name(const char* what, int track, const std::string& name);
  void write_event(const Json& event);

  Output output_;
  std::vector<Timeline> timelines_;
  std::vector<std::string> notes_;
  /// Processes and tracks share one count, as they do in a real system.
  int last_id_ = 0;
  int process_ = 0;
  bool has_events_ = false;
};

}  // namespace warpmark
