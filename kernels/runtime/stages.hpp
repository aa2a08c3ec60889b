// Runs a computation that is a sequence of element-wise stages, with its data resident or copied for each.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernels/runtime/context.hpp"

namespace warpmark {

enum class Residence : std::uint8_t {
  resident,
  /// Each stage's fields go to the device before it, and those that it wrote come back after it.
  round_trip,
};

class Stages {
 public:
  using List = std::initializer_list<Field>;

  Stages(Context& context, Residence residence) : context_(context), residence_(residence) {}

  /// Steps count from 1; what comes before the first is step 0.
  void begin_step() { ++step_; }

  /// A field that the stage updates, or writes only in part, belongs in both lists.
  template <class Arguments>
  void run(std::string_view stage, Loop<Arguments> loop, const Arguments& arguments, LoopExtent extent,
           List read, List written) {
    send(read);
    context_.loops().for_each(loop, arguments, extent);
    if (residence_ == Residence::round_trip) {
      for (const Field& field : written) context_.to_host(field.array);
    }
    context_.reached(step_, stage, written);
  }

  template <class Arguments>
  double least(Minimum<Arguments> loop, const Arguments& arguments, LoopExtent extent, List read) {
    send(read);
    return context_.loops().least(loop, arguments, extent);
  }

 private:
  void send(List read) {
    if (residence_ == Residence::resident) return;
    for (const Field& field : read) context_.to_device(field.array);
  }

  Context& context_;
  Residence residence_;
  std::size_t step_ = 0;
};

}  // namespace warpmark
