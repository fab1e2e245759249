"""Build do-nothing CUDA and NCCL libraries, so that MindSpore's real GPU plugin runs without a card.

    python stand_in_cuda.py FOLDER     (prints the shell line that puts them to use)

The plugin then compiles graphs, selects kernels and launches them. No kernel computes anything, so this
shows that a graph can run on a GPU and says nothing of its numbers or speed.
"""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

PLUGINS = Path(find_spec("mindspore").origin).parent / "lib/plugin"
TOOLKIT = """cudart.so.11.0 cublas.so.11 cudnn.so.8 cufft.so.10 curand.so.10 cusparse.so.11
cusolver.so.11 nvrtc.so.11.2"""
NCCL = """AllGather AllReduce Broadcast CommAbort CommInitRank GetUniqueId GroupEnd GroupStart
Recv ReduceScatter Send"""
ALLOCATE = "(void**p,size_t n){*p=mmap(0,n+4096,3,MAP_PRIVATE|MAP_ANONYMOUS|MAP_NORESERVE,-1,0);return 0;}"
COPY = "(void*d,void*s,size_t n){memmove(d,s,n);return 0;}"
FILL = "(void*d,int v,size_t n){memset(d,v,n);return 0;}"
MESSAGE = '(){return (long)"stand-in";}'
NO_SPACE = "(void*a,void*b,void*c,void*d,long*s){*s=0;return 0;}"
HANDLE = (
    "cudaStreamCreate|cudaEventCreate|cudnnCreate|cublasCreate|cusolverDnCreate$"
    "|cusparseCreate$|curandCreate|ncclCommInitRank"
)
BODIES = {
    "cudaGetDeviceCount": '(int*n){char*c=getenv("STAND_IN_CARDS");*n=c?atoi(c):1;return 0;}',
    "cudaMemGetInfo": "(size_t*f,size_t*t){*f=*t=8ul<<30;return 0;}",
    "cudaMalloc": ALLOCATE,
    "cudaHostAlloc": ALLOCATE,
    "cudaMemcpy": COPY,
    "cudaMemcpyAsync": COPY,
    "cudaMemset": FILL,
    "cudaMemsetAsync": FILL,
    "cudaGetErrorString": MESSAGE,
    "cudaGetErrorName": MESSAGE,
    "cudnnGetErrorString": MESSAGE,
    # An A100's limits, at their offsets in CUDA 11's cudaDeviceProp.
    "cudaGetDeviceProperties": '(char*p){memset(p,0,728);strcpy(p,"Stand-in");*(size_t*)(p+288)=8ul<<30;'
    "*(size_t*)(p+296)=49152;int*i=(int*)(p+304);i[0]=65536;i[1]=32;i=(int*)(p+320);i[0]=i[1]=i[2]=1024;i[3]=64;"
    "i[4]=2147483647;i[5]=i[6]=65535;*(int*)(p+360)=8;*(int*)(p+388)=108;return 0;}",
    "cuDeviceGetAttribute": "(int*v,int a){*v=a==75?8:a==76?0:108;return 0;}",
    "nvrtcVersion": "(int*a,int*b){*a=11;*b=8;return 0;}",
    "cublasGetMathMode": "(void*h,int*m){*m=0;return 0;}",
    "cudnnSetTensor4dDescriptor": "(long*d,int f,int t,int n,int c,int h,int w)"
    "{*d=(long)n*c*h*w*(t==1?8:4);return n>0&&c>0&&h>0&&w>0?0:3;}",
    "cudnnSetTensorNdDescriptor": "(long*d,int t,int k,int*x)"
    "{*d=t==1?8:4;for(int i=0;i<k;i++)*d*=x[i];return *d>0?0:3;}",
    "cudnnGetTensorSizeInBytes": "(long*d,long*s){*s=*d;return 0;}",
    "cudnnGetReductionWorkspaceSize": NO_SPACE,
    "cudnnGetReductionIndicesSize": NO_SPACE,
    # A true sum over two workers, through files, since they compare their settings by it.
    "ncclAllReduce": """(float*own,float*sum,long count){
        static int turn; int rank=atoi(getenv("RANK_ID")); char draft[32],name[32]; FILE*file; float other;
        sprintf(draft,"draft.%d",rank); sprintf(name,"part.%d.%d",++turn,rank);
        file=fopen(draft,"w"); fwrite(own,4,count,file); fclose(file); rename(draft,name);
        sprintf(name,"part.%d.%d",turn,1-rank);
        while(!(file=fopen(name,"r"))) usleep(1000);
        for(long i=0;i<count&&fread(&other,4,1,file);i++) sum[i]=own[i]+other;
        fclose(file); return remove(name);}""",
}


def symbols(library, flag):
    """(name, version) pairs."""
    listing = subprocess.check_output(["nm", "-D", flag, library], text=True)
    return re.findall(r" [A-Zw] (\w+)(?:@+(\S+))?$", listing, re.MULTILINE)


def build(path, source, *flags, language="c"):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [
        "gcc",
        "-w",
        "-shared",
        "-fPIC",
        f"-Wl,-soname,{path.name}",
        "-x",
        language,
        "-",
        "-x",
        "none",
        "-o",
        path,
    ]
    subprocess.run([*command, *flags], input=source, text=True, check=True)


def functions(names):
    def body(name):
        return BODIES.get(name) or (
            "(void**p){*p=calloc(1,256);return 0;}" if re.match(HANDLE, name) else "(){return 0;}"
        )

    headers = "".join(
        f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "sys/mman", "unistd")
    )
    return headers + "".join(f"long {name}{body(name)}\n" for name in names)


def main(folder):
    needed = symbols(PLUGINS / "libmindspore_gpu.so.11.6", "--undefined-only")
    kernels = {n for n, _ in needed} & {
        n for n, _ in symbols(PLUGINS / "gpu/libcuda_ops.so.11", "--defined-only")
    }
    labels = "".join(f".globl {n}\n.type {n},@function\n{n}:\n" for n in sorted(kernels))
    driver = folder / "driver"
    build(
        driver / "libcuda_ops.so.11",
        f'.text\n{labels}xor %eax,%eax\nret\n.section .note.GNU-stack,"",@progbits\n',
        language="assembler",
    )
    calls = {n for n, version in needed if not version and n.startswith("cu")}
    build(driver / "libcuda.so.1", functions(calls), "-Wl,--no-as-needed", driver / "libcuda_ops.so.11")
    build(driver / "libnccl.so.2", functions("nccl" + n for n in NCCL.split()))
    for name in ("lib" + n for n in TOOLKIT.split()):
        build(
            folder / "site/nvidia/stand_in/lib" / name,
            functions({n for n, v in needed if v == name}),
            "-Wl,--default-symver",
        )
    print(
        f"export LD_LIBRARY_PATH={driver} LD_PRELOAD={driver}/libnccl.so.2 "
        f"STAND_IN_CARDS=2 PYTHONPATH={folder}/site:$PYTHONPATH"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
