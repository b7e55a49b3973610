import sys

from mali_gemm_lab.cli import main

sys.exit(main())
