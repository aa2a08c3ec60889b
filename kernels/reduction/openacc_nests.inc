// Included once for each `OPERATOR`, with its `OPERATION`.

template <class T>
struct Nests<Reducer<Operation::OPERATION, T>> {
  using Reduce = Reducer<Operation::OPERATION, T>;
  /// GCC 12 crashes while compiling a logical reduction of a floating-point variable.
  using Total = std::conditional_t<Operation::OPERATION >= Operation::logical_and, int, T>;

  static void gang(const T* values, T* totals, int gangs, int workers, int lanes) {
    for (int w = 0; w < workers; ++w) {
      for (int v = 0; v < lanes; ++v) {
        Total total = Reduce::identity();
#pragma acc parallel loop gang reduction(OPERATOR : total) deviceptr(values)
        for (int g = 0; g < gangs; ++g) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
        totals[w * lanes + v] = total;
      }
    }
  }

  static void worker(const T* values, T* totals, int gangs, int workers, int lanes) {
#pragma acc parallel loop gang collapse(2) deviceptr(values, totals)
    for (int g = 0; g < gangs; ++g) {
      for (int v = 0; v < lanes; ++v) {
        Total total = Reduce::identity();
#pragma acc loop worker reduction(OPERATOR : total)
        for (int w = 0; w < workers; ++w) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
        totals[g * lanes + v] = total;
      }
    }
  }

  static void vector(const T* values, T* totals, int gangs, int workers, int lanes) {
#pragma acc parallel loop gang deviceptr(values, totals)
    for (int g = 0; g < gangs; ++g) {
#pragma acc loop worker
      for (int w = 0; w < workers; ++w) {
        Total total = Reduce::identity();
#pragma acc loop vector reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
        totals[g * workers + w] = total;
      }
    }
  }

  static void gang_worker(const T* values, T* totals, int gangs, int workers, int lanes) {
    for (int v = 0; v < lanes; ++v) {
      Total total = Reduce::identity();
#pragma acc parallel loop gang reduction(OPERATOR : total) deviceptr(values)
      for (int g = 0; g < gangs; ++g) {
#pragma acc loop worker reduction(OPERATOR : total)
        for (int w = 0; w < workers; ++w) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
      totals[v] = total;
    }
  }

  static void worker_vector(const T* values, T* totals, int gangs, int workers, int lanes) {
#pragma acc parallel loop gang deviceptr(values, totals)
    for (int g = 0; g < gangs; ++g) {
      Total total = Reduce::identity();
#pragma acc loop worker reduction(OPERATOR : total)
      for (int w = 0; w < workers; ++w) {
#pragma acc loop vector reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
      totals[g] = total;
    }
  }

  static void gang_vector(const T* values, T* totals, int gangs, int workers, int lanes) {
    for (int w = 0; w < workers; ++w) {
      Total total = Reduce::identity();
#pragma acc parallel loop gang reduction(OPERATOR : total) deviceptr(values)
      for (int g = 0; g < gangs; ++g) {
#pragma acc loop vector reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
      totals[w] = total;
    }
  }

  static void all(const T* values, T* totals, int gangs, int workers, int lanes) {
    Total total = Reduce::identity();
#pragma acc parallel loop gang reduction(OPERATOR : total) deviceptr(values)
    for (int g = 0; g < gangs; ++g) {
#pragma acc loop worker reduction(OPERATOR : total)
      for (int w = 0; w < workers; ++w) {
#pragma acc loop vector reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
    }
    *totals = total;
  }
};

#undef OPERATION
#undef OPERATOR
