// Included once for each `OPERATOR`, with its `OPERATION`.

template <class T>
struct Nests<Reducer<Operation::OPERATION, T>> {
  using Reduce = Reducer<Operation::OPERATION, T>;

  static void gang(const T* values, T* totals, int gangs, int workers, int lanes) {
    for (int w = 0; w < workers; ++w) {
      for (int v = 0; v < lanes; ++v) {
        T total = Reduce::identity();
#pragma omp target teams distribute reduction(OPERATOR : total) is_device_ptr(values)
        for (int g = 0; g < gangs; ++g) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
        totals[w * lanes + v] = total;
      }
    }
  }

  static void worker(const T* values, T* totals, int gangs, int workers, int lanes) {
#pragma omp target teams distribute collapse(2) is_device_ptr(values, totals)
    for (int g = 0; g < gangs; ++g) {
      for (int v = 0; v < lanes; ++v) {
        T total = Reduce::identity();
#pragma omp parallel for reduction(OPERATOR : total)
        for (int w = 0; w < workers; ++w) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
        totals[g * lanes + v] = total;
      }
    }
  }

  static void vector(const T* values, T* totals, int gangs, int workers, int lanes) {
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(values, totals)
    for (int g = 0; g < gangs; ++g) {
      for (int w = 0; w < workers; ++w) {
        T total = Reduce::identity();
#pragma omp simd reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
        totals[g * workers + w] = total;
      }
    }
  }

  static void gang_worker(const T* values, T* totals, int gangs, int workers, int lanes) {
    for (int v = 0; v < lanes; ++v) {
      T total = Reduce::identity();
#pragma omp target teams distribute reduction(OPERATOR : total) is_device_ptr(values)
      for (int g = 0; g < gangs; ++g) {
#pragma omp parallel for reduction(OPERATOR : total)
        for (int w = 0; w < workers; ++w) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
      totals[v] = total;
    }
  }

  static void worker_vector(const T* values, T* totals, int gangs, int workers, int lanes) {
#pragma omp target teams distribute is_device_ptr(values, totals)
    for (int g = 0; g < gangs; ++g) {
      T total = Reduce::identity();
#pragma omp parallel for reduction(OPERATOR : total)
      for (int w = 0; w < workers; ++w) {
#pragma omp simd reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
      totals[g] = total;
    }
  }

  static void gang_vector(const T* values, T* totals, int gangs, int workers, int lanes) {
    for (int w = 0; w < workers; ++w) {
      T total = Reduce::identity();
#pragma omp target teams distribute reduction(OPERATOR : total) is_device_ptr(values)
      for (int g = 0; g < gangs; ++g) {
#pragma omp simd reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
      totals[w] = total;
    }
  }

  static void all(const T* values, T* totals, int gangs, int workers, int lanes) {
    T total = Reduce::identity();
#pragma omp target teams distribute reduction(OPERATOR : total) is_device_ptr(values)
    for (int g = 0; g < gangs; ++g) {
#pragma omp parallel for reduction(OPERATOR : total)
      for (int w = 0; w < workers; ++w) {
#pragma omp simd reduction(OPERATOR : total)
        for (int v = 0; v < lanes; ++v) total = Reduce{}(total, values[(g * workers + w) * lanes + v]);
      }
    }
    *totals = total;
  }
};

#undef OPERATION
#undef OPERATOR
